"""Jobs that record a decision. Dagster's launchpad is their form."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

import dagster as dg
import yaml

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.orchestration.resource import WarehouseResource, resource_key
from pipeline_assets.service.books import Books

Form = TypeVar("Form", bound=dg.Config)


def form_job(
    business: BusinessContext,
    command: str,
    op_name: str,
    form: type[Form],
    act: Callable[[Books, Form], None],
    does: str,
) -> dg.JobDefinition:
    def record(context: dg.OpExecutionContext, config: Any) -> None:
        resource: WarehouseResource = getattr(context.resources, resource_key(business))
        try:
            act(Books(resource.business().home.root, business.name, log=context.log.info), config)
        except PipelineError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        context.log.info(f"Noted. The next run of {business.name} updates the tables.")

    record.__annotations__["config"] = form  # Dagster takes an op's form from there.
    op = dg.op(name=f"{op_name}_{business.name}", required_resource_keys={resource_key(business)})(record)

    @dg.job(
        name=f"{command}_{business.name}",
        description=f"{does} It is `pipeline {command}`.",
        executor_def=dg.in_process_executor,
    )
    def job() -> None:
        op()

    return job


def form_link(
    business: BusinessContext, command: str, op_name: str, fields: Mapping[str, object], hint: str = ""
) -> str:
    ops = {f"{op_name}_{business.name}": {"config": dict(fields)}}
    config = (hint and f"# {hint}\n") + yaml.safe_dump({"ops": ops}, sort_keys=False, allow_unicode=True)
    # The UI looks up which code location has the job.
    return f"/guess/{command}_{business.name}/playground/setup?config={quote(config, safe='')}"
