//! Whether a fetch or a page that was let through to one address may go on to another.

use guildhall_config::Tier;
use serde_json::Value;
use url::Url;

use super::host_of;
use crate::call::Call;
use crate::plan::{Plan, Risk, Subject};
use crate::tiers::ToolRules;

pub struct Onward<'a> {
    /// The tool whose rules hold, and the risk that it gives a read.
    pub tool: &'a str,
    pub risk: fn() -> Risk,
    /// Whether a model wrote the first address with outside text in view.
    pub is_composed: bool,
}

/// It may not lead to a host that the tool's rules treat more strictly, nor take an address that the model composed
/// from a host that was allowed to one that was not.
pub fn may_go_on(call: &Call, onward: &Onward, asked: &Url, next: &Url) -> bool {
    if next.host() == asked.host() {
        return true;
    }
    let (rules, host) = (ToolRules::of(call, onward.tool), |url| Subject::Host(host_of(url)));
    let plan = |url| Plan { risk: (onward.risk)(), ..Plan::on(host(url)) };
    let limits = |url| rules.limits_on(&plan(url), &Value::Null).into_iter().map(|(path, _)| path);
    let may_take_it_there = !onward.is_composed
        || call.approved_tier == Tier::Red
        || site(&host_of(next)) == site(&host_of(asked))
        || rules.is_reference(&host(next))
        || rules.lists(&host(next), &Value::Null);
    may_take_it_there
        && rules.rule(&plan(next), &Value::Null).tier <= call.approved_tier
        && limits(next).all(|met| limits(asked).any(|known| known == met))
}

pub fn site(host: &str) -> &str {
    host.trim_start_matches("www.")
}
