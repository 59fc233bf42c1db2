image: naturebench-slim:v1
