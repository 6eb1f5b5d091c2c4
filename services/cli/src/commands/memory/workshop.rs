//! `skills workshop`.

use clap::Subcommand;
use guildhall_proto::memory::{
    ApplyProposalRequest, GetProposalRequest, ListProposalsRequest, Proposal, RejectProposalRequest,
};
use serde_json::json;

use super::skill::{short_version, skill_json};
use super::skill_client;
use crate::json::shapes;
use crate::output::{brief, word};
use crate::pages::read_pages;
use crate::{Cli, Exit, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// List the proposals that wait
    List {
        /// Also those decided in the last 14 days
        #[arg(long)]
        all: bool,
    },
    /// Show what a proposal would change
    Inspect {
        /// The proposal's id
        id: String,
    },
    /// Write a proposal to its skill. Refused if the skill has changed since it was filed
    Apply {
        /// The proposal's id
        id: String,
    },
    /// Turn a proposal down
    Reject {
        /// The proposal's id
        id: String,
    },
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let mut client = skill_client(cli)?;
    match command {
        Command::List { all } => return list(cli, all).await,
        Command::Inspect { id } => {
            let found = client.get_proposal(GetProposalRequest { id }).await?.into_inner();
            let proposal = found.proposal.unwrap_or_default();
            let mut report = proposal_json(&proposal);
            (report["content"], report["diff"]) = (proposal.content.as_str().into(), found.diff.as_str().into());
            cli.show(&report, || {
                let [id, agent, name, state, filed, audience, _] = row(&proposal);
                let verb = if proposal.base_version.is_empty() { "a new skill," } else { "a change to" };
                format!(
                    "{id} ({state}): {agent} proposes {verb} {name}\nFiled {filed}, in a conversation with {audience}. \
                     Everyone who talks to {agent} can read a skill.\nReason: {}\n\n{}",
                    proposal.reason,
                    found.diff.trim_end()
                )
            });
        }
        Command::Apply { id } => {
            let proposal = client.get_proposal(GetProposalRequest { id: id.clone() }).await?.into_inner().proposal;
            let agent = proposal.and_then(|proposal| proposal.scope).unwrap_or_default().agent_id;
            let skill = client.apply_proposal(ApplyProposalRequest { id: id.clone() }).await?.into_inner().skill;
            let skill = skill.unwrap_or_default();
            cli.show(&json!({ "id": id, "state": "applied", "skill": skill_json(&agent, &skill) }), || {
                let problem = if skill.problem.is_empty() { String::new() } else { format!("\nIt {}.", skill.problem) };
                format!("Applied. {agent}'s {} is now at {}.{problem}", skill.name, short_version(&skill))
            });
        }
        Command::Reject { id } => {
            client.reject_proposal(RejectProposalRequest { id: id.clone() }).await?;
            cli.show(&json!({ "id": id, "state": "rejected" }), || "Rejected.".to_owned());
        }
    }
    Ok(Exit::Fine)
}

async fn list(cli: &Cli, include_decided: bool) -> Outcome {
    let (client, request) = (skill_client(cli)?, ListProposalsRequest { include_decided, ..Default::default() });
    let proposals = read_pages!(client.list_proposals(request).proposals).await?;
    cli.show_list("proposals", &proposals, proposal_json, || match proposals.is_empty() {
        true => "No proposal is waiting.".to_owned(),
        false => {
            output::table(&["ID", "AGENT", "SKILL", "STATE", "FILED", "AUDIENCE", "REASON"], proposals.iter().map(row))
        }
    });
    Ok(Exit::Fine)
}

fn row(proposal: &Proposal) -> [String; 7] {
    let Proposal { id, name, reason, create_time, .. } = proposal;
    let (scope, state) = (proposal.scope.clone().unwrap_or_default(), word(proposal.state().as_str_name()));
    [id.clone(), scope.agent_id, name.clone(), state, output::time(*create_time), scope.audience, brief(reason)]
}

shapes! {
    fn proposal_json(memory::Proposal) {
        id, agent: scope.agent_id, audience: scope.audience, name, state, reason, base_version or null, create_time,
    }
}
