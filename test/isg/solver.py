"""Answers InfiniteScienceGym questions with pandas and SciPy, from their text and the files on disk alone.

Usage: solver.py REPOSITORY < a JSON list of question texts. Prints a JSON list of answers, null for "not possible".
"""

import json
import re
import sys
from functools import lru_cache
from pathlib import Path

import pandas as pd
from scipy import stats

ROOT = Path(sys.argv[1])
FILES = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.rglob("*") if path.is_file())
DATA_FILES = [path for path in FILES if path != "README.md"]


@lru_cache(None)
def table(path):
    file = ROOT / path
    if file.suffix == ".xlsx":
        return pd.read_excel(file)
    if file.suffix in (".json", ".jsonl"):
        return pd.read_json(file, lines=file.suffix == ".jsonl", convert_dates=False, precise_float=True)
    return pd.read_csv(file, float_precision="round_trip")


def section(name):
    text = (ROOT / "README.md").read_text() if "README.md" in FILES else ""
    found = re.search(rf"^#+ {name}\n+(.+)", text, re.M)
    return found and found[1]


def conditions(clause):
    return [re.fullmatch(r"`(\w+)` is (.+)", part).groups() for part in re.split(r", and (?=`)", clause)]


def has_value(path, pattern, name, values):
    """Whether the path fits the pattern with one of the values in the named place."""
    regex = ""
    for literal, key, form in re.findall(r"([^{]*)(?:\{(\w+)(?::([^}]*))?\})?", pattern):
        regex += re.escape(literal)
        if key == name:
            regex += f"(?:{'|'.join(map(re.escape, values))})"
        elif key:
            regex += re.sub("[YMD]", r"\\d", form) if form else "[^/]+"
    return re.fullmatch(regex, path.rsplit(".", 1)[0])


def chosen_files(text):
    named = re.search(r"the file `([^`]+)`", text)
    if named:
        return [named[1]]
    files = DATA_FILES
    found = re.search(r"the pattern `([^`]+)`\. Take only the data files in whose path (.+?)\. (?:How|Pool)", text)
    for name, test in conditions(found[2]) if found else []:
        files = [path for path in files if has_value(path, found[1], name, re.findall("`([^`]+)`", test))]
    return files


def meets(column, test):
    labels = re.findall("`([^`]+)`", test)
    if labels:
        return column.isin(labels)
    numbers = [float(each) for each in re.findall(r"-?\d[\d.]*(?:e[+-]?\d+)?", test)]
    column = column.astype(float)
    if test.startswith("between"):
        return column.between(*numbers)
    for words, method in {"greater": "gt", "less": "lt", "at least": "ge", "at most": "le", "not": "ne"}.items():
        if test.startswith(words):
            return getattr(column, method)(numbers[0]) & column.notna()
    return column.isin(numbers)


def chosen_rows(text):
    files = chosen_files(text)
    if not files:
        return None
    rows = pd.concat(map(table, files), ignore_index=True)
    found = re.search(r"Keep only the rows in which (.+?)\. An empty cell", text)
    for name, test in conditions(found[1]) if found else []:
        rows = rows[meets(rows[name], test)]
    return rows


def as_asked(value, text):
    figures = re.search(r"Round to (\d) significant", text)
    return float(f"{value:.{figures[1]}g}") if figures else int(value)


def univariate(text, statistic, name):
    rows = chosen_rows(text)
    values = None if rows is None else rows[name].dropna()
    if values is None or values.empty:
        return None
    if statistic == "most common value":
        (mode,) = values.mode()
        return mode
    values = values.astype(float)
    spread = {"population standard deviation": values.std(ddof=0), "population variance": values.var(ddof=0)}
    centre = {"median": values.median(), "arithmetic mean": values.mean()}
    return as_asked({"minimum": values.min(), "maximum": values.max(), **centre, **spread}[statistic], text)


def bivariate(text, x, y):
    rows = chosen_rows(text)[[x, y]].dropna()
    if len(rows) < int(re.search(r"at least (\d+) rows remain", text)[1]) or rows.nunique().min() < 2:
        return None
    if "chi-square" in text:
        statistic, p = stats.chi2_contingency(pd.crosstab(rows[x], rows[y]), correction=False)[:2]
    else:
        method = stats.pearsonr if "Pearson" in text else stats.spearmanr
        statistic, p = method(rows[x].astype(float), rows[y].astype(float))
    level = re.search(r"with p < ([\d.]+)\?", text)
    return ("yes" if p < float(level[1]) else "no") if level else as_asked(statistic, text)


def solve(text):
    if text.startswith("Is there a README"):
        return "yes" if "README.md" in FILES else "no"
    if found := re.match("What (title|abstract) does the README", text):
        return section(found[1].title())
    if text.startswith("Which file name extension"):
        (extension,) = {Path(path).suffix for path in DATA_FILES}
        return extension
    if text.startswith("How many rows"):
        return len(chosen_rows(text))
    if found := re.match(r"How many files have a path that matches `([^`]+)\*`", text):
        return sum(path.startswith(found[1]) for path in FILES)
    if text.startswith("How many files are in the whole"):
        return len(FILES)
    if text.endswith("How many such files are there?"):
        return len(chosen_files(text))
    if found := re.search(r"(?:of|between) `(\w+)` and `(\w+)`", text):
        return bivariate(text, *found.groups())
    return univariate(text, *re.search(r"What is the (.+?) of `(\w+)`", text).groups())


print(json.dumps([solve(text) for text in json.load(sys.stdin)]))
