//! The one patch that gives the team what the import itself may not: an owner, tools and hand-offs.

use guildhall_config::{Config, parse_json5};
use serde_json::{Value, json};

use super::convert::Team;
use super::json5;
use super::owner::Candidate;

const HEADER: &str =
    "// What the team had in OpenClaw. None of it holds until this patch is applied, so delete what you don't want.";

#[derive(Default)]
pub struct Proposal {
    /// `None` when there is nothing to propose.
    pub text: Option<String>,
    /// The edges alone.
    pub hand_offs: Option<String>,
    /// What it gives, in a few words each.
    pub gives: Vec<String>,
    /// The owners once it is applied.
    pub owners: Vec<String>,
    pub adds_owner: bool,
}

impl Proposal {
    pub fn new(team: &Team, config: &Config, proposed: &[Candidate]) -> Self {
        let mut proposal = Self { owners: config.owners.clone(), ..Self::default() };
        let mut parts = Vec::from_iter(proposal.with_owners(team, proposed));
        if !team.lost.tools.is_empty() {
            let agents = team.lost.tools.iter().map(|(id, tools)| (id.clone(), json!({"tools": {"alsoAllow": tools}})));
            let comment = "The tools that each agent had. Commands run in a sandbox, and wait for an owner's approval.";
            parts.push(json5::member(&[comment], "agents", &json!({ "list": agents.collect::<Value>() })));
            proposal.gives.push(format!("tools for {}", count(team.lost.tools.len(), "agent")));
        }
        let (mut tools, mut comments) = (json!({}), Vec::new());
        if !team.lost.for_owners.is_empty() {
            tools["tiers"] = team.lost.for_owners.iter().map(|tool| (*tool, "red")).collect();
            comments.push("The tools in `tiers` were for owners only, so each call waits for an owner's approval.");
        }
        if !team.edges.is_empty() {
            const COMMENT: &str = "Each edge lets one agent hand work to another.";
            tools["agentToAgent"] = json!({ "edges": team.edges });
            comments.push(COMMENT);
            let alone = json5::member(&[COMMENT], "tools", &json!({ "agentToAgent": tools["agentToAgent"] }));
            proposal.hand_offs = Some(format!("{{\n{alone}}}\n"));
            proposal.gives.push(count(team.edges.len(), "hand-off"));
        }
        parts.extend((!comments.is_empty()).then(|| json5::member(&comments, "tools", &tools)));
        proposal.text = (!parts.is_empty()).then(|| format!("{HEADER}\n{{\n{}}}\n", parts.join("\n")));
        proposal
    }

    /// Puts the proposed people first, and returns that part of the patch unless they are first already.
    fn with_owners(&mut self, team: &Team, proposed: &[Candidate]) -> Option<String> {
        let ids: Vec<String> = proposed.iter().flat_map(|candidate| candidate.ids.clone()).collect();
        if self.owners.starts_with(&ids) {
            return None;
        }
        // The others stay as they are written, which may be with a variable.
        let config = parse_json5(&team.config_text).unwrap_or_default();
        let others = config["owners"].as_array().into_iter().flatten().zip(&self.owners);
        let others = others.filter(|(_, owner)| !ids.contains(owner)).map(|(written, _)| written.clone());
        let written: Value = ids.iter().map(|id| json!(id)).chain(others).collect();
        self.owners.retain(|owner| !ids.contains(owner));
        self.owners.splice(..0, ids.iter().cloned());
        self.adds_owner = true;
        self.gives.push(format!("the owner {}", ids.join(" and ")));

        let mut comments =
            vec!["Owners approve calls and get reports. The first also sees the agents' notes.".to_owned()];
        for Candidate { ids, evidence, .. } in proposed {
            let who =
                if ids.len() > 1 { format!("{}, linked as one person,", ids.join(" and ")) } else { ids.concat() };
            comments.push(format!("{who} {}.", evidence.join(", and ")));
        }
        Some(json5::member(&comments, "owners", &written))
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
