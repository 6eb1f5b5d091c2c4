//! The `guild` commands that only read.

use std::collections::BTreeMap;

use clap::{Subcommand, ValueEnum};
use guildhall_proto::workflow::{
    GetSubmissionRequest, ListLedgerRequest, ListMembersRequest, ListSubmissionsRequest, Submission, SubmissionStage,
};
use serde_json::{Map, Value, json};

use super::sheet::Sheet;
use super::{Client, plain};
use crate::commands::score::opinion_json;
use crate::{Cli, Failure, output};

const STAGES: [&str; 8] = [
    "returned",
    "in_review",
    "awaiting_approval",
    "awaiting_countersign",
    "publishing",
    "published",
    "rejected",
    "withdrawn",
];

#[derive(Subcommand)]
pub enum Command {
    /// List submissions, or show one with its score, reviews and history
    Status {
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
        #[arg(value_name = "MEMBER")]
        id: Option<String>,
    },
    /// List the movements of points, newest first
    Ledger {
        #[arg(value_name = "MEMBER")]
        id: Option<String>,
    },
    /// Rank the members by points earned
    Leaderboard,
    /// Print records as CSV that is safe to open in a spreadsheet
    Export { records: Records },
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
                false => cli.show(&in_full(&submission), || story(found.summary, &submission)),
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
    let mut request = ListSubmissionsRequest {
        page_size: 200,
        stage: stage.unwrap_or_default().into(),
        author,
        ..Default::default()
    };
    let mut rows = Vec::new();
    loop {
        let page = guild.list_submissions(request.clone()).await?.into_inner();
        rows.extend(page.submissions.iter().map(in_brief));
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return Ok(Sheet {
                columns: &["reference", "stage", "author", "total", "reviewers", "submitted", "title"],
                rows,
            });
        }
    }
}

async fn members(guild: &mut Client) -> Result<Sheet, Failure> {
    let members = guild.list_members(ListMembersRequest {}).await?.into_inner().members;
    let rows = members.iter().map(|it| {
        json!({
            "id": it.id, "name": it.name, "role": plain(it.role().as_str_name()), "status": plain(it.status().as_str_name()),
            "earned": it.earned, "domains": it.domains, "accounts": it.accounts, "bots": it.bots, "personas": it.personas,
        })
    });
    Ok(Sheet {
        columns: &["id", "name", "role", "status", "earned", "domains", "accounts", "bots", "personas"],
        rows: rows.collect(),
    })
}

async fn ledger(guild: &mut Client, member_id: String) -> Result<Sheet, Failure> {
    let mut request = ListLedgerRequest { page_size: 1000, member_id, ..Default::default() };
    let mut rows = Vec::new();
    loop {
        let page = guild.list_ledger(request.clone()).await?.into_inner();
        rows.extend(page.rows.iter().map(|it| {
            json!({
                "time": output::time(it.create_time), "member": it.member_id, "points": it.points, "balance": it.balance,
                "kind": it.kind, "subject": it.subject, "by": it.actor,
            })
        }));
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return Ok(Sheet { columns: &["time", "member", "points", "balance", "kind", "subject", "by"], rows });
        }
    }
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

fn in_brief(submission: &Submission) -> Value {
    let text = submission.manuscript.clone().unwrap_or_default();
    json!({
        "id": submission.id,
        "reference": format!("{}@{:.8}", submission.id, text.hash),
        "stage": plain(submission.stage().as_str_name()),
        "author": submission.author,
        "total": text.score.map(|score| score.total),
        "reviewers": submission.reviews.iter().map(|review| &review.reviewer).collect::<Vec<_>>(),
        "submitted": output::time(submission.create_time),
        "title": text.outline.map(|outline| outline.title),
    })
}

pub fn in_full(submission: &Submission) -> Value {
    let text = submission.manuscript.clone().unwrap_or_default();
    let score = text.score.unwrap_or_default();
    let categories = score
        .categories
        .iter()
        .map(|it| (it.name.clone(), json!({"score": it.score, "max": it.max, "evidence": it.evidence})));
    let advice = score
        .advice
        .iter()
        .map(|it| json!({"category": it.category, "gain": it.gain, "line": it.line, "text": it.text}));
    let reviews = submission.reviews.iter().map(|it| {
        let verdict = (it.verdict != 0).then(|| plain(it.verdict().as_str_name()));
        json!({"reviewer": it.reviewer, "verdict": verdict, "feedback": it.feedback, "due": output::time(it.due_time)})
    });
    let history = submission.history.iter().map(
        |it| json!({"time": output::time(it.create_time), "event": it.event, "by": it.actor, "detail": it.detail}),
    );
    let impact = submission.impact.as_ref().map(|impact| {
        let parts = impact.parts.iter().map(|it| (it.name.clone(), json!({"points": it.points, "weight": it.weight, "evidence": it.evidence})));
        json!({"total": impact.total, "outOf": impact.out_of, "closed": impact.closed, "parts": parts.collect::<Map<_, _>>()})
    });
    let mut full = in_brief(submission);
    for (key, value) in [
        ("hash", json!(text.hash)),
        ("slug", json!(text.slug)),
        ("categories", categories.collect::<Map<_, _>>().into()),
        ("advice", advice.collect()),
        ("problems", json!(text.problems)),
        ("secondOpinion", json!(submission.assessment.as_ref().map(opinion_json))),
        ("reviews", reviews.collect()),
        ("approvers", json!(submission.approvers)),
        (
            "publication",
            json!(
                submission
                    .publication
                    .as_ref()
                    .map(|it| json!({"commit": it.commit, "paths": it.paths, "url": it.url, "failure": it.failure}))
            ),
        ),
        ("impact", json!(impact)),
        ("history", history.collect()),
    ] {
        full[key] = value;
    }
    full
}

fn story(summary: String, submission: &Submission) -> String {
    let opinion = submission.assessment.iter().map(|opinion| opinion.report.clone());
    let reviews = submission
        .reviews
        .iter()
        .filter(|it| !it.feedback.is_empty())
        .map(|it| format!("{}: {}", it.reviewer, it.feedback));
    let failure = submission
        .publication
        .iter()
        .filter(|it| !it.failure.is_empty())
        .map(|it| format!("Not pushed yet: {}", it.failure));
    let steps = submission
        .history
        .iter()
        .map(|it| [output::time(it.create_time), it.event.clone(), it.actor.clone(), it.detail.clone()]);
    let history = output::table(&["TIME", "EVENT", "BY", "DETAIL"], steps);
    [summary].into_iter().chain(opinion).chain(reviews).chain(failure).chain([history]).collect::<Vec<_>>().join("\n\n")
}
