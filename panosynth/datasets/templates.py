"""Path templates. One matches the end of a path, so it does not matter which folder is ROOT.

`{name}` is a field and `*` is any text, both within one folder or file name; `(a|b)` is a choice.
Letter case is ignored.
"""

import re
from collections.abc import Mapping

Fields = dict[str, str]

FIELD = re.compile(r"\{([A-Za-z_]\w*)\}")
SYMBOLS = {"*": "[^/]*", "(": "(?:", "|": "|", ")": ")"}


class Template:
    """Folder and name are matched apart, so that a folder is matched once for all its files."""

    def __init__(self, text: str, patterns: Mapping[str, str]) -> None:
        """`patterns` holds a regular expression for each field that may not be any text."""
        self.fields = FIELD.findall(text)
        self.fixed_length = len(FIELD.sub("", text))
        """Of two templates that fit one file, the one with more fixed text describes it better."""
        if len(set(self.fields)) < len(self.fields):
            raise ValueError(f"{text} holds a field twice; write * in place of the repeat")
        folder, slash, name = text.replace("\\", "/").removeprefix("./").lstrip("/").rpartition("/")
        try:
            self._folder = re.compile(f"(?:.*/)?{_expression(folder + slash, patterns)}", re.I)
            self._name = re.compile(_expression(name, patterns), re.I)
        except re.error as error:
            raise ValueError(f"{text} is not a valid template: {error.msg}") from None

    def match_folder(self, folder: str) -> Fields | None:
        """`folder` is empty or ends with a slash."""
        found = self._folder.fullmatch(folder)
        return None if found is None else found.groupdict("")

    def match_name(self, name: str) -> Fields | None:
        found = self._name.fullmatch(name)
        return None if found is None else found.groupdict("")

    def match(self, path: str) -> Fields | None:
        folder, slash, name = path.rpartition("/")
        if (named := self.match_name(name)) is None:
            return None
        placed = self.match_folder(folder + slash)
        return None if placed is None else placed | named


def _expression(text: str, patterns: Mapping[str, str]) -> str:
    def translate(piece: re.Match[str]) -> str:
        if field := piece[1]:
            return f"(?P<{field}>{patterns.get(field, '[^/]+?')})"
        return SYMBOLS.get(piece[0], re.escape(piece[0]))

    return re.sub(f"{FIELD.pattern}|.", translate, text)
