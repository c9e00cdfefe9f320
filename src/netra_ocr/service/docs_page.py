"""Render the OpenAPI schema as one HTML page, which has no scripts and loads nothing."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any

__all__ = ["render_docs_page"]

_Json = Mapping[str, Any]

_STYLE = """
:root { color-scheme: light dark; --accent: light-dark(#0f766e, #5eead4); }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem; }
a { color: var(--accent); }
h1 small { font-size: 1rem; font-weight: normal; opacity: .7; }
h2 { margin-top: 2.5rem; padding-top: 1.2rem; border-top: 1px solid #8885; font-size: 1.25rem; }
code { font: .9em ui-monospace, monospace; }
code b { color: var(--accent); }
pre { padding: .7rem 1rem; background: #8882; border-radius: .4rem; white-space: pre-wrap; overflow-wrap: anywhere; }
nav ul { padding: 0; list-style: none; }
table { width: 100%; margin: 1rem 0; border-collapse: collapse; }
td, th { padding: .35rem 1rem .35rem 0; border-bottom: 1px solid #8883; text-align: left; vertical-align: top; }
td:first-child { width: 15rem; }
small { display: block; opacity: .75; }
h1 small { display: inline; }
@media (max-width: 40rem) {
  td, th { display: block; } td:first-child { border: 0; padding-bottom: 0; } th + th { display: none; }
}
"""


def render_docs_page(schema: _Json, base_url: str) -> str:
    """Return the page for an OpenAPI `schema`. Its example commands call the server at `base_url`."""
    info = schema["info"]
    components = schema["components"]["schemas"]
    operations = [
        (method.upper(), path, operation)
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    ]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f"<title>{escape(info['title'])} API</title><style>{_STYLE}</style>",
        f"<h1>{escape(info['title'])} API <small>{escape(info['version'])}</small></h1>",
        *(f"<p>{_render_text(paragraph)}</p>" for paragraph in info["description"].split("\n\n")),
        '<p>The schema is <a href="openapi.json">openapi.json</a>.</p><nav><ul>',
    ]
    for method, path, operation in operations:
        link = f'<a href="#{escape(operation["operationId"])}">{escape(operation["summary"])}</a>'
        parts.append(f"<li>{link}: {_render_route(method, path)}</li>")
    parts.append("</ul></nav>")
    for method, path, operation in operations:
        parts.extend(_render_operation(method, path, operation, components, base_url))
    for name, component in components.items():
        # The others are request forms and enumerations, which are shown where they are used.
        if "description" in component and "properties" in component:
            parts.append(f'<h2 id="{escape(name)}">{escape(name)}</h2><p>{_render_text(component["description"])}</p>')
            parts.append(_render_fields("JSON field", component["properties"].items(), components))
    return "\n".join(parts)


def _render_operation(method: str, path: str, operation: _Json, components: _Json, base_url: str) -> Iterator[str]:
    yield f'<h2 id="{escape(operation["operationId"])}">{escape(operation["summary"])}</h2>'
    yield f"<p>{_render_route(method, path)}</p><p>{_render_text(operation['description'])}</p>"
    yield f"<pre><code>{escape(_format_curl_command(method, base_url.rstrip('/') + path, operation))}</code></pre>"
    for body in operation.get("requestBody", {}).get("content", {}).values():
        form = _resolve_reference(body["schema"], components)
        yield _render_fields("Form field", form["properties"].items(), components)
    for location in ("path", "query"):
        parameters = [item for item in operation.get("parameters", []) if item["in"] == location]
        if parameters:
            fields = [(item["name"], item["schema"]) for item in parameters]
            yield _render_fields(f"{location.capitalize()} parameter", fields, components)
    rows = [(escape(status), _render_response(response)) for status, response in sorted(operation["responses"].items())]
    yield _render_table("Status", rows)


def _format_curl_command(method: str, url: str, operation: _Json) -> str:
    arguments = ["curl"]
    if "security" in operation:
        arguments.append('-H "Authorization: Bearer $KEY"')
    if "requestBody" in operation:
        arguments.append("-F file=@scan.pdf")
    elif method != "GET":
        arguments.append(f"-X {method}")
    return " ".join([*arguments, url.replace("{job_id}", "$JOB_ID")])


def _render_response(response: _Json) -> str:
    html = _render_text(response["description"])
    if reference := response.get("content", {}).get("application/json", {}).get("schema", {}).get("$ref"):
        name = escape(reference.rpartition("/")[2])
        html += f' <a href="#{name}">{name}</a>'
    for name, header in response.get("headers", {}).items():
        html += f"<small><code>{escape(name)}</code>: {_render_text(header['description'])}</small>"
    return html


def _render_fields(heading: str, fields: Iterable[tuple[str, _Json]], components: _Json) -> str:
    rows = []
    for name, field in fields:
        details = _describe_type(_resolve_reference(field, components))
        if field.get("default") is not None:
            details += f". Default: `{json.dumps(field['default'], ensure_ascii=False).strip('"')}`"
        description = f"{_render_text(field['description'])}<small>{_render_text(details)}</small>"
        rows.append((f"<code>{escape(name)}</code>", description))
    return _render_table(heading, rows)


def _describe_type(field: _Json) -> str:
    if "enum" in field:
        return "One of " + ", ".join(f"`{value}`" for value in field["enum"])
    if "contentMediaType" in field:
        return "file"
    return " or ".join(variant["type"] for variant in field.get("anyOf", [field]))


def _resolve_reference(field: _Json, components: _Json) -> _Json:
    return components[field["$ref"].rpartition("/")[2]] if "$ref" in field else field


def _render_table(heading: str, rows: Sequence[tuple[str, str]]) -> str:
    """`rows` are HTML."""
    body = "".join(f"<tr><td>{name}</td><td>{description}</td></tr>" for name, description in rows)
    return f"<table><tr><th>{heading}</th><th>Meaning</th></tr>{body}</table>"


def _render_route(method: str, path: str) -> str:
    return f"<code><b>{escape(method)}</b> {escape(path)}</code>"


def _render_text(text: str) -> str:
    """Escape `text`, and convert Markdown's code spans, the only markup that the schema uses."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
