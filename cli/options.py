"""Give a command an option for each of the settings."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def taking(settings: type) -> Callable[[Command], Command]:
    """The command's parameter `given` receives those that the user typed, by name."""

    def decorate(command: Command) -> Command:
        def run(context: Any, **values: Any) -> None:
            given = {one.name: values.pop(one.name) for one in fields(settings)}
            typed = (name for name in given if context.get_parameter_source(name).name != "DEFAULT")
            command(**values, given={name: _frozen(given[name]) for name in typed})

        own = [one for one in inspect.signature(command).parameters.values() if one.name != "given"]
        context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
        parameters = [context, *own, *map(_parameter, fields(settings))]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def _parameter(setting: Field) -> inspect.Parameter:
    option, kind, default = dict(setting.metadata), setting.type, setting.default
    if kind == tuple[str, ...]:
        kind, default = list[str] | None, None
    if kind == Path | None:
        option |= {"exists": True, "dir_okay": False}
    flags = [option.pop("flag")] if "flag" in option else []
    annotation = Annotated[kind, typer.Option(*flags, **option)]  # type: ignore[valid-type]
    return inspect.Parameter(setting.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
