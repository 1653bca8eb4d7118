"""Comparing two contracts: what a program that was written for the first would miss."""

from dataclasses import dataclass, field


@dataclass
class Item:
    """A route, field, flag or the like."""

    parent: str
    is_input: bool
    required: bool = False
    """For an input, that it must be sent. For an output, that it is always there."""
    types: set = field(default_factory=set)


def breaks(released, current):
    old, new = _items(released), _items(current)
    found = [f"{name} is gone" for name in old if name not in new]
    for name, item in new.items():
        was = old.get(name)
        if item.is_input and item.required and item.parent in old and not (was and was.required):
            found.append(f"{name} is now required")
        if was is None:
            continue
        if was.required and not item.required and not item.is_input:
            found.append(f"{name} may now be missing")
        # An input may take more than it did, and an output may give less.
        wider, narrower = (item.types, was.types) if item.is_input else (was.types, item.types)
        if "any" not in wider and not narrower <= wider:
            found.append(f"{name} was {sorted(was.types)}, and is now {sorted(item.types)}")
    return found


def _items(contract):
    items = {}
    _add_schema(items, "setting", "", contract["settings"], contract["settings"], is_input=True)
    _add_routes(items, contract["openapi"])
    for command, parameters in contract["commands"].items():
        _add_command(items, command, parameters)
    for kind, fields in contract["events"].items():
        for name, types in fields.items():
            items[f"event {kind}.{name}"] = Item("", False, types=set(types))
    for name, metric in contract["metrics"].items():
        items[f"metric {name}"] = Item("", False, types={metric["type"]})
        items |= {f"metric {name} label {label}": Item("", False) for label in metric["labels"]}
    return items


def _add_routes(items, document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            items[route] = Item("", True)
            for each in operation["parameters"]:
                name = f"{route} {each['in']} {each['name']}"
                _add_schema(items, name, route, each["schema"], document, True, each["required"])
            for kind, body in operation.get("requestBody", {}).get("content", {}).items():
                _add_schema(items, f"{route} {kind}", route, body["schema"], document, True)
            for status, response in operation["responses"].items():
                items[f"{route} {status}"] = Item(route, False)
                for kind, body in response.get("content", {}).items():
                    name = f"{route} {status} {kind}"
                    _add_schema(items, name, route, body.get("schema", {}), document, False)


def _add_schema(items, name, parent, schema, document, is_input, required=False):
    item = items.setdefault(name, Item(parent, is_input, required))
    if "$ref" in schema:
        steps, schema = schema["$ref"].split("/")[1:], document
        for step in steps:
            schema = schema[step]
    for branch in schema.get("anyOf", []):
        _add_schema(items, name, parent, branch, document, is_input)
    if "anyOf" not in schema:
        item.types.add(schema.get("type", "any"))
    items |= {f"{name} = {value}": Item(name, is_input) for value in schema.get("enum", [])}
    if "properties" in schema:
        # An item of its own, so that a field which starts to take an object requires nothing new.
        items[owner := f"{name} object"] = Item(name, is_input)
        for key, each in schema["properties"].items():
            is_required = key in schema.get("required", [])
            _add_schema(items, f"{name}.{key}", owner, each, document, is_input, is_required)
    for key, mark in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            _add_schema(items, name + mark, name, schema[key], document, is_input)


def _add_command(items, command, parameters):
    items[command] = Item("", True)
    arguments = [each for each in parameters if each["param_type_name"] == "argument"]
    for each in parameters:
        if each in arguments:
            spellings = [f"argument {arguments.index(each) + 1}"]
        else:
            spellings = filter(None, [*each["opts"], *each["secondary_opts"], each["envvar"]])
        types = {"flag" if each["is_flag"] else each["type"], *each["choices"]}
        types |= {"repeated"} if each["multiple"] or each["nargs"] != 1 else set()
        for spelling in spellings:
            items[f"{command} {spelling}"] = Item(command, True, each["required"], types)
