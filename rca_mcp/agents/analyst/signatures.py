"""On-call knowledge: how each cause of the public vocabulary shows, and what ends it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Signature:
    """One cause. Its patterns are regular expressions, matched in any letter case."""

    cause: str
    signs: str
    """In the text of a clue: an error message, an event, or a metric and the way that it moved."""
    change: str | None = None
    """In the paths and changed lines of a commit that brings it about. None if no commit does."""
    remedy: str = "rollback"
    telling: float = 1.0
    """Below 1 where other causes show the same signs on their way; above where it adds to another's."""
    kind: str | None = None
    """The kind of origin that implies it."""
    by_client: bool = False
    """Whether it shows in a store or a consumer, though the fault is in the service whose commit it was."""

    def shows_in(self, clue: str) -> bool:
        """Whether the text of a clue is one of its signs."""
        return bool(re.search(self.signs, clue, re.IGNORECASE))

    def follows_from(self, change: str) -> bool:
        """Whether a commit's text is the sort of change that brings it about."""
        return bool(self.change and re.search(self.change, change, re.IGNORECASE))


# fmt: off
SIGNATURES = (
    Signature("memory_leak", r"oom|out ?of ?memory|(mem|heap|rss)\S* rose .*(ramp|sawtooth)|\bgc\b|heap space",
              r"append|push\(|\.add\(|\.put\(|\.set\(|static |listener|history|recent|seen|\] = "),
    Signature("n_plus_one_queries", r"quer\w*per_request\S* rose|times per trace",
              r"\bfor\b[^\n]*\n(.*\n){0,4}.*(find|query|get|fetch|load|select)|\.map\(.*(find|get)", by_client=True),
    Signature("missing_index", r"seq.?scan|sequential scan|full (table )?scan|collscan",
              r"\bwhere\b|order by|\band \w+(\.\w+)? ?[=<>]|drop index", "add_index", 1.5),
    Signature("unbounded_query", r"rows\S* rose|too many rows|result set",
              r"limit|page_?size|find_?all|\.all\(|\btake\b", telling=4, by_client=True),
    Signature("null_dereference", r"nil pointer|null ?pointer|nonetype|of (undefined|null)|null ?reference",
              r"\bnil\b|\bnull\b|\bnone\b|\?\.|optional|lower|trim", telling=2),
    Signature("race_condition", r"concurrent ?(map|modif)|data race|changed size during|deadlock",
              r"lock|mutex|synchroni[sz]ed|concurrent|atomic|shared|thread", telling=2),
    Signature("missing_migration",
              r"(column|relation|table) .*(does ?n.t|does not) exist|(unknown|no such) (column|table)",
              r"column|select|model|entity", telling=2, by_client=True),
    Signature("incompatible_schema",
              r"deseriali[sz]|(cannot|failed to) (decode|unmarshal)|wire type|missing required field",
              r"\.proto|avro|avsc|schema|json:|seriali[sz]", telling=2, by_client=True),
    Signature("bad_dependency",
              r"NoSuchMethod|NoClassDef|ClassNotFound|ImportError|ModuleNotFound|find module|ERR_REQUIRE"
              r"|undefined symbol|CrashLoop|dependenc",
              r"package\.json|go\.mod|pom\.xml|\.gradle|requirements|pyproject|Gemfile|Cargo", telling=1.5),
    Signature("removed_initialisation", r"regist(er|ry)|not (been )?(initiali[sz]"
              r"|load)ed|no (matching|qualifying|such) (bean|binding)"
              r"|no (handler|provider)|lookup failed",
              r"regist|\binit|bootstrap|bind|startup|wiring", telling=2),
    Signature("broken_token_validation", r"jwt|\btoken\b|\b401\b|auth_?reject",
              r"jwt|token|issuer|audience|jwks|signing|claims", telling=1.5),
    Signature("search_mapping_change", r"search_phase|mapper_pars|shards failed|fielddata|query_shard",
              r"mapping|keyword|analy[sz]er", telling=2),
    Signature("removed_batching", r"ThrottlingException|throughput|write quota|write_req\S* rose|SlowDown",
              r"batch|bulk|put_?item", telling=1.5),
    Signature("pool_too_small",
              r"pool_(max|size)\S* fell|pool.*(exhaust|limit|available|timed? ?out)|acquir\w* conn",
              r"pool|conn(ection)?s", "config_revert", 0.5),
    Signature("deadline_too_tight", r"deadline|timed? ?out|no reply|did not complete|cancel",
              r"timeout|deadline|budget", "config_revert", 0.3),
    Signature("retry_budget_too_low", r"(retr|attempts)\w* .*(exhaust|left|exceeded)|conflict",
              r"retr(y|ies)|attempts|backoff", "config_revert"),
    Signature("retry_storm", r"(attempts|retr(y|ies))\S* rose",
              r"retr(y|ies)|attempts|backoff", "config_revert", 2, by_client=True),
    Signature("cache_stampede", r"hit\S* fell|cache miss",
              r"ttl|expir|max.?age|cache.?key", "config_revert", 2.5, by_client=True),
    Signature("debug_logging", r"log_\S* rose", r"debug|trace|verbose|log.?level", "config_revert", 12),
    Signature("disk_full", r"no space left|enospc|disk\S* rose|disk.*full", None, "configure_log_rotation"),
    Signature("expired_certificate", r"x509|certificate|cert_|PKIX", None, "rotate_cert", 2),
    Signature("dns_degradation", r"servfail|no such host|getaddrinfo|UnknownHost|name resol|EAI_AGAIN",
              None, "failover", 2, "dns"),
    Signature("provider_outage", r"StatusNotice|provider\S* rose", None, "failover", kind="external"),
    Signature("region_impairment",
              r"availability zone|\bregion\w* .*(impair|degrad)", None, "failover", kind="network"),
    Signature("noisy_neighbour", r"steal|cfs_throttl|cpu contend|node_\S*(cpu|pressure)\S* rose|evict",
              None, "reschedule", 1.5, "node"),
    Signature("poison_record",
              r"poison|same offset|redeliver|(record|message)\b.*(malformed|invalid|validation)",
              None, "purge_bad_data", 2),
    Signature("instance_failure", r"kernel:|i/o error|\bmce\b|\becc\b|hardware", None, "failover", 2),
    Signature("traffic_surge", r"^(requests_per_s|[qr]ps)\S* rose|too many requests|load shed", None, "scale", 1.5),
)
# fmt: on

FEATURE_FLAG = Signature("feature_flag", r"\bflag\b|\bvariant\b|toggle", None, "feature_flag_disable")
"""Apart from the rest, since it needs a flip and shows as any fault of code can."""
