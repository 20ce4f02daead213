"""Says whether a delivered function's code had changed, without tree-sitter or the product.

Python is judged with `ast`: the function, and transitively the module-level bindings and the
methods of its own class that it names. Other languages are judged by layout: the function is its
first line and all that is indented under it, and so is each helper that it calls, transitively.
"""

import ast
import re
import warnings

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITION = re.compile(
    r"(?:export |pub(?:\(\w+\))? |async |unsafe )*(?:func(?: \([^)]*\))?|function|fn|def) (\w+)"
    r"|(?:public|private|protected|internal|static) [\w<>\[\],.?* ]*?\b(\w+)\([^;]*$"
)


def fault(path, name, old, new, lines, lines_now):
    """What is wrong with delivering `name` from `new`, or None."""
    if new is None:
        return "the file is gone"
    if old == new:
        return None
    old, new = (text.decode(errors="replace").replace("\r\n", "\n") for text in (old, new))
    if old == new:
        return None
    if not name:
        return "the file changed"
    before, after = old.split("\n"), new.split("\n")
    if before[lines[0] - 1 : lines[1]] != after[lines_now[0] - 1 : lines_now[1]]:
        return "the delivered lines differ from the recorded ones"
    if path.endswith(".py"):
        try:
            then, now = _python_closure(old, name), _python_closure(new, name)
        except SyntaxError:
            pass  # Older or newer syntax than this interpreter's.
        else:
            changed = sorted(key for key in then | now if then.get(key) != now.get(key))
            return f"{', '.join(changed)} changed" if changed else None
    for start, block in _layout_closure(before, name, lines):
        if f"\n{block}\n" not in f"\n{new}\n":
            return f"the code from line {start + 1} changed"
    return None


def _bindings(body, prefix, found):
    for node in body:
        if isinstance(node, _FUNCTIONS):
            found.setdefault(prefix + node.name, []).append(node)
        elif isinstance(node, ast.ClassDef):
            header = ast.Tuple([*node.decorator_list, *node.bases, *node.keywords])
            found.setdefault(prefix + node.name, []).append(header)
            _bindings(node.body, f"{prefix}{node.name}.", found)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                source = (getattr(node, "level", 0), getattr(node, "module", ""), alias.name)
                bound = (alias.asname or alias.name).partition(".")[0]
                found.setdefault(prefix + bound, []).append(ast.Constant(source))
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for target in ast.walk(node):
                if isinstance(target, ast.Name) and isinstance(target.ctx, ast.Store):
                    found.setdefault(prefix + target.id, []).append(node)
        else:
            for part in ("body", "handlers", "orelse", "finalbody"):
                _bindings(getattr(node, part, []), prefix, found)
    return found


def _python_closure(source, name):
    with warnings.catch_warnings(action="ignore"):
        bindings = _bindings(ast.parse(source).body, "", {})
    closure, stack = {}, [name]
    while stack:
        key = stack.pop()
        if key in closure or key not in bindings:
            continue
        closure[key] = [ast.dump(node) for node in bindings[key]]
        owner = key.rpartition(".")[0]
        stack.append(owner)
        for definition in bindings[key]:
            nodes = list(ast.walk(definition))
            local = {node.arg for node in nodes if isinstance(node, ast.arg)}
            for node in nodes:
                if isinstance(node, ast.Name) and node.id not in local:
                    stack.append(node.id)
                elif isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("self", "cls"):
                    stack.append(f"{owner}.{node.attr}")
    return closure


def _block(lines, start):
    """A line, all that is indented under it, and the lines that open or close that."""
    if re.match(r"[^{]*\);", lines[start]):  # A prototype has no body.
        return lines[start]
    depth = _indent(lines[start])
    end = start + 1
    for number in range(start + 1, len(lines)):
        line = lines[number].strip()
        if line and _indent(lines[number]) <= depth and line[0] != "#" and line[-1] != ":":
            if not re.match(r"[{})]|where\b|(?:end|rescue|ensure)\b", line):
                break
            if re.match(r"}|end\b", line) and not line.endswith("{"):
                end = number + (_indent(lines[number]) == depth) or end
                break
        end = number + 1 if line and _indent(lines[number]) > depth else end
    return "\n".join(lines[start:end])


def _indent(line):
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


def _layout_closure(lines, name, recorded):
    definitions = {}
    for number, line in enumerate(lines):
        if found := _DEFINITION.match(line.strip()):
            definitions.setdefault(found[1] or found[2], []).append(number)
    last = re.escape(name.rpartition(".")[2])
    naming = (
        number
        for number in range(recorded[0] - 1, recorded[1])
        if re.search(rf"(?<!\w){last}(?!\w)", lines[number])
        and not re.match(r"\s*(?:/[/*]|\*|#|@)", lines[number])
    )
    stack, seen = [next(naming, recorded[0] - 1)], set()
    while stack:
        if (start := stack.pop()) in seen:
            continue
        seen.add(start)
        block = _block(lines, start)
        yield start, block
        code = re.sub(r'(?s:/\*.*?\*/)|//.*|(?<!\S)# .*|"(?:\\.|[^"\\\n])*"', "", block)
        for called in re.findall(r"(?:(?<![\w.:>])|\b(?:self|this)\.)(\w+)\(", code):
            if len(definitions.get(called, ())) == 1:
                stack += definitions[called]
