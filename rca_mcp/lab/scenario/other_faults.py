"""The mechanisms in which no commit is to blame."""

from rca_mcp.domain.actions import NONE, Remediation
from rca_mcp.lab.manifest import manifest_of, settings_of
from rca_mcp.lab.runtime.changes import Drain, ProviderTrouble, Restart, SettingChange
from rca_mcp.lab.runtime.workload import MixShift
from rca_mcp.lab.scenario.plan import DAY, HOUR, MINUTE, PlannedFault, RejectedDrawError, Setup
from rca_mcp.lab.scenario.triggers import ENOUGH_SHARE, more_of_its_customers
from rca_mcp.lab.survey.findings import SurveyedSlip

_BURST_MINUTES, _BURST_VOLUME = 4, 3.0


def provider_outage(setup: Setup) -> PlannedFault:
    """A provider fails, and a flag switches to its stand-by."""
    failovers = setup.application.spec.failovers
    if not failovers:
        raise RejectedDrawError("the application has no provider with a stand-by")
    provider = setup.dice.choice(list(failovers))
    callers = [
        path.split("/")[1]
        for path, text in setup.application.files.items()
        if path.startswith("services/") and f'"{provider}"' in text
    ]
    trouble = ProviderTrouble(
        setup.onset, provider, setup.dice.between(85, 100) / 100, setup.dice.chance(0.4)
    )
    return PlannedFault(
        "provider_outage",
        setup.onset,
        (provider, *dict.fromkeys(callers)),
        f"The provider {provider} began to fail. The flag {failovers[provider]} switches to its stand-by.",
        causes=(trouble,),
        fix=(Remediation(action="set_flag", target=failovers[provider], value="on"),),
    )


def false_alarm(setup: Setup) -> PlannedFault:
    """A service's metrics stop, while it serves as before."""
    story = "A service's metrics could no longer be scraped. It went on serving, and no customer was harmed."
    return PlannedFault("false_alarm", setup.onset, (NONE,), story)


def overload(setup: Setup) -> PlannedFault:
    """The cache is emptied in a burst of traffic. Queries time out before they can fill it, and are retried."""
    if not setup.application.spec.hot_caches:
        raise RejectedDrawError("the application has no costly query behind a cache")
    hot = setup.dice.choice(setup.application.spec.hot_caches)
    manifest = manifest_of(setup.application.files)
    database = manifest.services[hot.service].database or ""
    minute = int(setup.onset // MINUTE)
    story = (
        f"{manifest.cache} was restarted in a short burst of traffic. The queries of {hot.location} then timed out "
        f"before they could fill it again, and their retries kept {database} overloaded long after the burst."
    )
    return PlannedFault(
        "overload",
        setup.onset,
        (hot.service, database, manifest.cache),
        story,
        causes=(Restart(setup.onset, manifest.cache, "node maintenance"),),
        shifts=(MixShift(minute, {}, minute + _BURST_MINUTES, _BURST_VOLUME),),
        slowness={database: hot.slowness},
        fix=(
            Remediation(action="limit_traffic", value="20"),
            Remediation(action="wait", value="8"),
            Remediation(action="limit_traffic", value="55"),
            Remediation(action="wait", value="8"),
            Remediation(action="restore_traffic"),
        ),
        futile=(
            (
                Remediation(action="restart", service=hot.service),
                Remediation(action="scale", service=hot.service, value="8"),
                Remediation(action="restart", service=database),
            ),
        ),
    )


def setting_drift(setup: Setup) -> PlannedFault:
    """An instance with a forgotten override comes back into service."""
    files = setup.application.files
    services = manifest_of(files).services

    def fits(one: SurveyedSlip) -> bool:
        service = services.get(_configured(one))
        is_plain = not (one.with_feature or one.with_slip or one.repair)
        return bool(service and service.instances > 1 and is_plain and 0.06 <= one.share <= 0.6)

    found = setup.pick(fits)
    service, name = _configured(found), found.slip.name
    count = services[service].instances
    instance = f"{service}-{setup.dice.between(1, count)}"
    right, wrong = settings_of(files, service)[name], settings_of(found.slip.apply(files), service)[name]
    drained = setup.before_onset(5 * HOUR, 3 * DAY)
    return PlannedFault(
        "setting_drift",
        setup.onset,
        (service,),
        f"While {instance} was drained, its {name} was set to {wrong!r} in place of {right!r}. "
        "The harm began when it came back into service.",
        found,
        changes=(
            Drain(drained, instance),
            SettingChange(drained + 20 * MINUTE, instance, name, wrong),
            Drain(setup.onset, instance, drained=False),
        ),
        cures=(SettingChange(setup.onset - 1, instance, name, right),),
        shifts=more_of_its_customers(found, ENOUGH_SHARE * count),
        locations=(found.slip.location,),
        fix=(Remediation(action="drain", target=instance),),
    )


def _configured(found: SurveyedSlip) -> str:
    """The service whose own settings the slip changes, if it does."""
    return found.slip.path.removeprefix("config/").removesuffix(".toml")
