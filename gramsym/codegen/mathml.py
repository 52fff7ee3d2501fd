"""The LaTeX that explanations use, as MathML, which browsers draw with no script or network."""

import re
from collections import deque
from html import escape

_TOKEN = re.compile(r"\\mathrm\{\w+\}|\\[a-zA-Z]+|\\,|\d+|\S")
_COMMANDS = {
    r"\,": '<mspace width="0.17em"></mspace>',
    r"\quad": '<mspace width="1em"></mspace>',
    r"\int": "<mo>∫</mo>",
    r"\sum": "<mo>∑</mo>",
    r"\le": "<mo>≤</mo>",
    r"\cdots": "<mi>⋯</mi>",
    r"\omega": "<mi>ω</mi>",
    r"\sigma": "<mi>σ</mi>",
    r"\top": '<mi mathvariant="normal">T</mi>',
    r"\cos": '<mo lspace="0.17em" rspace="0.17em">cos</mo>',
    r"\sin": '<mo lspace="0.17em" rspace="0.17em">sin</mo>',
}


def mathml(source: str, display: bool = False) -> str:
    """One formula as a ``<math>`` element.

    >>> mathml("u^2")
    '<math><mrow><msup><mi>u</mi><mn>2</mn></msup></mrow></math>'
    """
    style = ' displaystyle="true"' * display
    return f"<math{style}>{_row(deque(_TOKEN.findall(source)))}</math>"


def _row(tokens: deque[str]) -> str:
    items, previous = [], "("
    while tokens and (token := tokens[0]) != "}":
        item, scripts = _atom(tokens, previous in "(=,"), {}
        while tokens and tokens[0] in "_^":
            mark = tokens.popleft()
            scripts[mark] = _atom(tokens)
        if scripts:
            tag = "m" + "sub" * ("_" in scripts) + "sup" * ("^" in scripts)
            item = f"<{tag}>{item}{scripts.get('_', '')}{scripts.get('^', '')}</{tag}>"
        items.append(item)
        previous = token
    return f"<mrow>{''.join(items)}</mrow>"


def _atom(tokens: deque[str], opening: bool = False) -> str:
    token = tokens.popleft()
    if token == "{":
        group = _row(tokens)
        tokens.popleft()
        return group
    if token == r"\frac":
        return f"<mfrac>{_atom(tokens)}{_atom(tokens)}</mfrac>"
    if token.startswith(r"\mathrm"):
        return f'<mi mathvariant="normal">{token[8:-1]}</mi>'
    if token.startswith("\\"):
        return _COMMANDS[token]
    if token.isdigit():
        return f"<mn>{token}</mn>"
    if token.isalpha():
        return f"<mi>{token}</mi>"
    if token == "-":
        return '<mo form="prefix" rspace="0.1em">−</mo>' if opening else "<mo>−</mo>"
    return f'<mo stretchy="false">{token}</mo>' if token in "()[]" else f"<mo>{escape(token)}</mo>"
