"""A page's response schema."""

import json
from typing import Any

from remora.errors import Invalid
from remora.llm import BadReply


def read_schema(text: str) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        schema = json.loads(text.removeprefix("\ufeff"))
        Draft202012Validator.check_schema(schema)
    except (ValueError, RecursionError, SchemaError) as error:
        raise Invalid(f"response_schema is not a JSON Schema: {str(error).splitlines()[0]}") from None
    if not isinstance(schema, dict):
        raise Invalid("response_schema must be a JSON object.")
    return schema


def check_shape(data: Any, schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # An empty registry, so that no `$ref` is ever fetched.
        error = next(Draft202012Validator(schema, registry=Registry()).iter_errors(data), None)
    except (Unresolvable, RecursionError):
        raise BadReply("The page's response schema has a `$ref` that leads nowhere.") from None
    if error:
        # Not its message, which quotes the data.
        raise BadReply(f"The model's data does not meet the response schema's `{error.validator}`.")
