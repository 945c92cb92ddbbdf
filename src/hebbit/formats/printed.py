"""Tables in the forms that programs print, made plain. Lines keep their numbers unless a row was wrapped."""

import re

_BIT = r"[-+]?[01](?:\.0*)?"
_ROW_END = re.compile(r"(?m)^[^;\n]*\d[ ,\t]+[^;\n]*\d *; *$")
# "A 1,0,1" or "1,0,1;A". A label such as "Pattern 1" looks the same, but not on three lines and more.
_LABEL_BEFORE = re.compile(rf"(?m)^([^,\n]*[^\s,:;=])[ \t:;=]+({_BIT},)")
_LABEL_AFTER = re.compile(rf"(?m)(, *{_BIT})[ \t:;=]+([^\s,#%/][^,\n]*)$")


def made_plain(text: str, sample: str) -> str:
    if re.search(r"(?m)^[ \t\[{]*[\[{] *-?\d\.?\d*[\s,]", sample):
        if "[[" in sample:
            text = re.sub(r"\[[^\[\]]*\]", lambda row: row[0].replace("\n", " "), text)  # NumPy wraps long rows
        text = re.sub(r"(?m)[\[\]{}]|(?<=[\]}])[,;]+[ \t]*$", "", text)
    if "1-1" in sample and " 1" in sample and re.fullmatch(r"(?:[ -]1|\n)+\s*[ -]?", sample):
        return text.replace("-1", " -1")  # each value two characters wide
    if ";" in sample and len(_ROW_END.findall(sample)) == sample.count(";"):
        return re.sub(r"(?m); *$", "", text)  # MATLAB's row ends
    rows = len(re.findall(r"(?m)^.*\d *,", sample))
    for pattern in _LABEL_BEFORE, _LABEL_AFTER:
        found = [match[0] for match in pattern.finditer(sample)]
        has_words = all(re.search(r"[^\W\d]|:", match) for match in found)
        is_sure = rows > 2 or any(re.search("[:;=]|-1", match) for match in found)
        if len(found) == rows > 0 and has_words and is_sure and not re.search(r"\d,\d+[;\t ]+-?\d", sample):
            return pattern.sub(r"\1,\2", text)
    return text
