//! Which network a command has, the hosts that it asks for, and what it is told of those that it was refused.

use std::sync::Arc;

use guildhall_config::Exec;

use super::Args;
use crate::approvals;
use crate::call::Call;
use crate::net::proxy::hosts::{REGISTRIES, Target};
use crate::net::proxy::{self, Contact, Denial, Network, Reach, SkillReach};
use crate::plan::TierReason;
use crate::sandbox::{self, Level};
use crate::tool::ToolError;

const MAX_NAMED: usize = 8;

/// Whether the command has the host's whole network, which no proxy sees.
pub fn is_open(call: &Call) -> bool {
    match &call.trusted {
        Some(trusted) => trusted.network,
        None => call.host().is_none() && call.config().exec(call.agent()).network,
    }
}

/// Whether it goes through the proxy, to the hosts of its agent.
pub fn is_listed(call: &Call, level: Level) -> bool {
    level > Level::Landlock && !is_open(call) && call.trusted.is_none() && call.host().is_none()
}

pub fn described(exec: Exec) -> String {
    if exec.network {
        return "It has the network.".to_owned();
    }
    let more = exec.hosts.len().checked_sub(MAX_NAMED + 1).map(|more| format!("{} more", more + 1));
    let registries = exec.registries.then(|| "the registries of pip, npm and cargo".to_owned());
    let reached: Vec<String> = exec.hosts.iter().take(MAX_NAMED).cloned().chain(more).chain(registries).collect();
    let word = if exec.registries { String::new() } else { format!(" (\"{REGISTRIES}\" for packages)") };
    let reached: String = reached.iter().map(|host| format!(", {host}")).collect();
    format!(
        "It reaches your own servers on localhost{reached}. Name any other in hosts{word}, and an owner is asked once."
    )
}

/// `None` where it has no network of its own: it has the host's, or no namespace can be made.
pub fn open(call: &Call, level: Level, skill: Option<SkillReach>) -> Result<Option<Arc<Network>>, ToolError> {
    match skill {
        _ if level == Level::Landlock || is_open(call) => return Ok(None),
        _ if !is_listed(call, level) => Network::open(call, level, Reach::Nothing),
        // Other commands must not come by a skill's hosts and keys.
        Some(skill) => Network::open(call, level, Reach::Listed(Some(skill))),
        None => proxy::shared(call, level),
    }
    .map(Some)
}

/// The hosts that the call names, and that neither the config nor an owner has allowed yet.
pub async fn new_hosts(call: &Call, level: Level, args: &Args) -> Result<Vec<String>, ToolError> {
    if args.hosts.is_empty() || is_open(call) {
        return Ok(Vec::new());
    }
    if !is_listed(call, level) {
        let shortfall = sandbox::probe(call.files().access.workspace()).ok().and_then(|it| it.shortfall);
        return Err(ToolError::refused(shortfall.unwrap_or_else(|| "this command can have no network".to_owned())));
    }
    let exec = call.config().exec(call.agent());
    let mut known = approvals::approved_hosts(call.store(), &call.turn.agent_id, &call.turn.audience).await?;
    known.extend(exec.hosts.iter().cloned().chain(exec.registries.then(|| REGISTRIES.to_owned())));
    let mut new = Vec::new();
    for written in &args.hosts {
        let unclear = || ToolError::refused(format!("{written:?} in hosts is no host; write `name` or `name:port`"));
        let entry = match Target::parse(written).ok_or_else(unclear)? {
            target if target.is_in(&known) => continue,
            target if target.is_registry() => REGISTRIES.to_owned(),
            target => target.to_string(),
        };
        if !known.contains(&entry) && !new.contains(&entry) {
            new.push(entry);
        }
    }
    Ok(new)
}

pub fn reasons(new_hosts: &[String]) -> Vec<TierReason> {
    let reason =
        |host: &String| if host == REGISTRIES { TierReason::Registries } else { TierReason::NewHost(host.clone()) };
    new_hosts.iter().map(reason).collect()
}

/// Whether it could send anything out. Only a test run needs to know of the hosts that owners have approved.
pub async fn may_send(call: &Call, skills_hosts: &[String]) -> Result<bool, ToolError> {
    let mut hosts = [call.config().exec(call.agent()).hosts, skills_hosts].concat();
    if call.turn.lineage.as_ref().is_some_and(|lineage| !lineage.rehearsed_run_id.is_empty()) {
        hosts.extend(approvals::approved_hosts(call.store(), &call.turn.agent_id, &call.turn.audience).await?);
    }
    Ok(is_open(call) || call.host().is_none() && hosts.iter().any(|host| host != REGISTRIES))
}

/// What a model is told of the connections that went nowhere.
pub fn refusals(contacts: &[Contact], may_ask: bool) -> Vec<String> {
    let (mut notes, mut unlisted) = (Vec::new(), Vec::new());
    for (target, denial) in contacts.iter().filter_map(|it| Some((&it.target, it.denial.as_ref()?))).take(MAX_NAMED) {
        match denial {
            Denial::Unlisted if target.host.starts_with("127.") => {}
            Denial::Unlisted if may_ask && target.is_registry() => unlisted.push(REGISTRIES.to_owned()),
            Denial::Unlisted if may_ask => unlisted.push(target.to_string()),
            denial => notes.push(format!("{target} was not reached: {denial}")),
        }
    }
    unlisted.dedup();
    notes.extend((!unlisted.is_empty()).then(|| {
        format!("the sandbox refused it the network. To ask an owner, run it again with hosts: {unlisted:?}")
    }));
    notes
}
