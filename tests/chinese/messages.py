"""Finds in the source each English message that a person can be shown, with `{}` for what is filled in."""

import ast
import re
from pathlib import Path

import remora

SOURCE = Path(remora.__file__).parent
# No button of the panel leads to these.
ELSEWHERE = ("migrating/", "interfaces/cli/", "interfaces/protocols/", "interfaces/mcp/", "interfaces/hooks/")
# Calls that take a message, besides exceptions. Of a finding, the advice counts too.
FINDINGS = ("fine", "warning", "problem")
# These are about our own code, and end in the log.
FAULTS = ("AssertionError", "RuntimeError", "TypeError", "KeyError", "NotImplementedError", "NotNow")


def wordings(node, names):
    """Each way in which an expression can read."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.JoinedStr(parts):
            return ["".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)]
        case ast.IfExp(_, one, other):
            return wordings(one, names) + wordings(other, names)
        case ast.BinOp(left, ast.Add(), right):
            return [head + tail for head in wordings(left, names) for tail in wordings(right, names)]
        case ast.Call(ast.Attribute(text, "strip" | "rstrip")):
            return wordings(text, names)
        case ast.Name(name) if name in names:
            return [text for value in names[name] for text in wordings(value, {})]
    return ["{}"]


def assigned(statements):
    names = {}
    for node in statements:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            names.setdefault(node.targets[0].id, []).append(node.value)
    return names


def told(function, errors):
    """The expressions that become messages."""
    for node in ast.walk(function):
        match node:
            case ast.Raise(ast.Call(ast.Name("Failure"), [_, second, *_])):
                yield second
            case ast.Raise(ast.Call(ast.Name(name), [first, *_])) if name not in FAULTS:
                yield first
            case ast.Call(ast.Name(name), [first, *_]) if name in errors:
                yield first
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"), [first, *_]):
                yield first
            case ast.Call(ast.Name(name), given) if name in FINDINGS:
                yield from given
            case ast.Call(ast.Name("counted"), [_, ast.Constant(noun)]):
                yield ast.Constant(f"{{#}} {noun}")


def source():
    return {path.relative_to(SOURCE).as_posix(): path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py")}


def messages():
    """With the file that each is in."""
    files = source()
    errors = {"RemoraError"}
    for _ in range(3):
        errors |= set(re.findall(rf"^class (\w+)\((?:{'|'.join(errors)})\b", "".join(files.values()), re.M))
    found = {}
    for name, text in sorted(files.items()):
        if name.startswith(ELSEWHERE) or not re.search(r"raise |Finding|counted|Error", text):
            continue
        module = ast.parse(text)
        for function in (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)):
            said = list(told(function, errors))
            names = assigned(module.body) | assigned(ast.walk(function)) if said else {}
            for wording in (each for node in said for each in wordings(node, names)):
                if re.search("[a-z]{2}", wording):
                    found.setdefault(wording.strip(), name)
    return found
