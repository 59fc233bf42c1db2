export async function gymBuild(a:string[],b:unknown,c:unknown){return 0}
