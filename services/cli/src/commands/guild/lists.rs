//! The `guild` commands that only read.

use std::collections::BTreeMap;

use clap::{Subcommand, ValueEnum};
use guildhall_proto::workflow::{
    GetSubmissionRequest, ListLedgerRequest, ListMembersRequest, ListSubmissionsRequest, SubmissionStage,
};
use serde_json::json;

use super::sheet::Sheet;
use super::{Client, submission};
use crate::json::shapes;
use crate::pages::read_pages;
use crate::{Cli, Failure, output};

const STAGES: [&str; 10] = [
    "returned",
    "in_review",
    "awaiting_approval",
    "awaiting_countersign",
    "publishing",
    "published",
    "rejected",
    "withdrawn",
    "unpublishing",
    "unpublished",
];

#[derive(Subcommand)]
pub enum Command {
    /// List submissions, or show one with its score, reviews and history
    Status {
        /// The submission's id, such as SUB-001
        id: Option<String>,
        /// Print the submission's text alone, byte for byte
        #[arg(long, requires = "id")]
        text: bool,
        /// List only those at this stage
        #[arg(long, value_parser = STAGES, conflicts_with = "id")]
        stage: Option<String>,
    },
    /// List the members
    Members,
    /// Show balances
    Points {
        /// Only this member's
        #[arg(value_name = "MEMBER")]
        id: Option<String>,
    },
    /// List the movements of points, newest first
    Ledger {
        /// Only this member's
        #[arg(value_name = "MEMBER")]
        id: Option<String>,
    },
    /// Rank the members by points earned
    Leaderboard,
    /// Print records as CSV that is safe to open in a spreadsheet
    Export {
        /// Which records
        records: Records,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Records {
    Ledger,
    Members,
    Submissions,
}

pub async fn run(command: Command, member: String, mut guild: Client, cli: &Cli) -> Result<(), Failure> {
    let guild = &mut guild;
    match command {
        Command::Status { id: Some(id), text, .. } => {
            let found = guild.get_submission(GetSubmissionRequest { id }).await?.into_inner();
            let submission = found.submission.unwrap_or_default();
            match text {
                true => output::raw(found.text.as_bytes()),
                false => cli
                    .show_message(&submission, submission::full_json, || submission::text(found.summary, &submission)),
            }
        }
        Command::Status { stage, .. } => submissions(guild, stage, member).await?.show(cli),
        Command::Members => members(guild).await?.show(cli),
        Command::Points { id } => balances(guild, id.unwrap_or(member)).await?.show(cli),
        Command::Ledger { id } => ledger(guild, id.unwrap_or(member)).await?.show(cli),
        Command::Leaderboard => {
            let ranked = (1..).zip(members(guild).await?.rows);
            let rows = ranked.map(|(rank, it): (usize, _)| json!({"rank": rank, "id": it["id"], "name": it["name"], "earned": it["earned"]}));
            Sheet { columns: &["rank", "name", "earned"], rows: rows.collect() }.show(cli);
        }
        Command::Export { records } => {
            let sheet = match records {
                Records::Ledger => ledger(guild, member).await?,
                Records::Members => members(guild).await?,
                Records::Submissions => submissions(guild, None, member).await?,
            };
            if cli.json { sheet.show(cli) } else { output::raw(&sheet.csv()?) }
        }
    }
    Ok(())
}

async fn submissions(guild: &mut Client, stage: Option<String>, author: String) -> Result<Sheet, Failure> {
    let stage =
        stage.and_then(|stage| SubmissionStage::from_str_name(&format!("SUBMISSION_STAGE_{}", stage.to_uppercase())));
    let request = ListSubmissionsRequest {
        page_size: 200,
        stage: stage.unwrap_or_default().into(),
        author,
        ..Default::default()
    };
    let rows =
        read_pages!(guild.list_submissions(request).submissions).await?.iter().map(submission::summary_json).collect();
    Ok(Sheet { columns: &["reference", "stage", "author", "total", "reviewers", "submitted", "title"], rows })
}

async fn members(guild: &mut Client) -> Result<Sheet, Failure> {
    let members = guild.list_members(ListMembersRequest {}).await?.into_inner().members;
    let rows = members.iter().map(member_json);
    Ok(Sheet {
        columns: &["id", "name", "role", "status", "earned", "domains", "accounts", "bots", "personas"],
        rows: rows.collect(),
    })
}

async fn ledger(guild: &mut Client, member_id: String) -> Result<Sheet, Failure> {
    let request = ListLedgerRequest { page_size: 1000, member_id, ..Default::default() };
    let rows = read_pages!(guild.list_ledger(request).rows).await?.iter().map(ledger_json).collect();
    Ok(Sheet { columns: &["time", "member", "points", "balance", "kind", "subject", "by"], rows })
}

shapes! {
    fn member_json(workflow::Member) { id, name, role, status, earned, domains, accounts, bots, personas }
    fn ledger_json(workflow::LedgerRow) { time: create_time, member: member_id, points, balance, kind, subject, by: actor }
}

/// The balance after each member's newest row, for the members whose rows the caller may see.
async fn balances(guild: &mut Client, member: String) -> Result<Sheet, Failure> {
    let mut balances = BTreeMap::new();
    if !member.is_empty() {
        if members(guild).await?.rows.iter().all(|known| known["id"] != member) {
            return Err(Failure::refused(format!("there is no member {member}; see `guildhall guild members`")));
        }
        balances.insert(member.clone(), json!(0));
    }
    let rows = ledger(guild, member).await?.rows;
    balances
        .extend(rows.iter().rev().filter_map(|row| Some((row["member"].as_str()?.to_owned(), row["balance"].clone()))));
    let rows = balances.into_iter().map(|(member, balance)| json!({"member": member, "balance": balance}));
    Ok(Sheet { columns: &["member", "balance"], rows: rows.collect() })
}
