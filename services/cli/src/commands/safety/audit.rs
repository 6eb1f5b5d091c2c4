//! `guildhall audit`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use guildhall_proto::tools::audit_service_client::AuditServiceClient;
use guildhall_proto::tools::{ListAuditRequest, VerifyAuditRequest, VerifyAuditResponse};
use guildhall_rpc::{Channel, Role};
use guildhall_tools::audit::{Line, Verifier};
use guildhall_tools::visible;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::cli::patient;
use crate::{
    Cli, Exit, Failure, Outcome, output,
    progress::{self, Progress},
};

#[derive(Subcommand)]
pub enum Action {
    /// Show the latest entries
    List {
        #[command(flatten)]
        filter: Filter,
        /// How many to list
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Print entries from the first, one JSON object a line
    Export {
        #[command(flatten)]
        filter: Filter,
        /// As a Markdown diary, a section for each day
        #[arg(long)]
        markdown: bool,
    },
    /// Check the hash chain, and print its head
    Verify {
        /// The head that an earlier check printed. With it, entries that were removed from the end are noticed too
        #[arg(long, value_name = "SEQUENCE:HASH")]
        head: Option<String>,
        /// Check a whole export, with no server
        #[arg(long)]
        file: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Filter {
    /// Only this agent's entries
    #[arg(long)]
    agent: Option<String>,
    /// Only entries of this kind, such as tool, approval, config or publication
    #[arg(long)]
    kind: Option<String>,
    /// Only this day's entries: YYYY-MM-DD or `today`, in the team's time zone
    #[arg(long)]
    day: Option<String>,
}

pub async fn run(action: Action, cli: &Cli) -> Outcome {
    match action {
        Action::List { filter, limit } => {
            let mut lines = Vec::new();
            read(cli, filter, true, limit, |line, _| lines.push(line)).await?;
            lines.reverse();
            let rows = lines.iter().map(|it| {
                [&it.sequence.to_string(), &it.time, &it.actor, &it.kind, &it.action, &it.outcome, &it.detail]
                    .map(|cell| super::cell(cell))
            });
            let header = ["#", "TIME", "WHO", "KIND", "ACTION", "OUTCOME", "DETAIL"];
            cli.show(&json!({"entries": lines}), || output::table(&header, rows));
        }
        Action::Export { filter, markdown: false } => {
            read(cli, filter, false, usize::MAX, |line, _| output::json(&line)).await?
        }
        Action::Export { filter, markdown: true } => {
            output::line(format!("# What {} did", filter.agent.as_deref().unwrap_or("the team")));
            let mut day = String::new();
            read(cli, filter, false, usize::MAX, |line, zone| output::line(diary(&line, zone, &mut day))).await?;
        }
        Action::Verify { head, file } => return verify(cli, head.unwrap_or_default(), file).await,
    }
    Ok(Exit::Fine)
}

fn client(cli: &Cli) -> Result<AuditServiceClient<Channel>, Failure> {
    Ok(AuditServiceClient::new(cli.clients()?.channel(Role::Tools)))
}

async fn read(
    cli: &Cli,
    filter: Filter,
    newest_first: bool,
    mut left: usize,
    mut take: impl FnMut(Line, &TimeZone),
) -> Result<(), Failure> {
    let [agent_id, kind, day] = [filter.agent, filter.kind, filter.day].map(Option::unwrap_or_default);
    let mut request = ListAuditRequest { agent_id, kind, day, newest_first, page_size: 200, page_token: String::new() };
    let (mut client, progress) = (client(cli)?, Progress::counting("Reading the audit log", None));
    loop {
        let page = client.list_audit(request.clone()).await?.into_inner();
        let zone = TimeZone::get(&page.time_zone).unwrap_or(TimeZone::UTC);
        for entry in page.entries.into_iter().take(left) {
            take(entry.into(), &zone);
            progress.advance(1);
            left -= 1;
        }
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() || left == 0 {
            return Ok(());
        }
    }
}

/// One entry of the diary, under a new heading if its day is not `day`. What a model wrote stands in code spans.
fn diary(line: &Line, zone: &TimeZone, day: &mut String) -> String {
    let time = line.time.parse::<jiff::Timestamp>().unwrap_or_default().to_zoned_datetime(zone.clone());
    let date = time.date().to_string();
    let heading = if std::mem::replace(day, date.clone()) == date { String::new() } else { format!("\n## {date}\n\n") };
    let [actor, action, audience, detail] =
        [&line.actor, &line.action, &line.audience, &line.detail].map(|text| visible(text));
    let audience = if audience.is_empty() { audience } else { format!(" for `{audience}`") };
    let Line { sequence, kind, outcome, .. } = line;
    let entry = format!(
        "{heading}- {} `{actor}`, {kind} `{action}`{audience}: **{outcome}** (entry {sequence})",
        time.strftime("%H:%M:%S")
    );
    if detail.is_empty() { entry } else { format!("{entry}\n  `{detail}`") }
}

async fn verify(cli: &Cli, head: String, file: Option<PathBuf>) -> Outcome {
    let VerifyAuditResponse { sound_entries, head, broken_sequence, problem } = match file {
        Some(file) => verify_export(&file, &head)?,
        None => {
            let request = patient(VerifyAuditRequest { head });
            progress::during("Checking the chain", client(cli)?.verify_audit(request)).await?.into_inner()
        }
    };
    let is_whole = broken_sequence == 0;
    let broken = (!is_whole).then(|| json!({"sequence": broken_sequence, "problem": problem}));
    cli.show(
        &json!({"whole": is_whole, "entries": sound_entries, "head": head, "broken": broken}),
        || match is_whole {
            true => format!("The chain is whole: {sound_entries} entries.\nIts head, to keep somewhere else: {head}"),
            false => format!("The chain is broken at entry {broken_sequence}: {problem}."),
        },
    );
    Ok(Exit::fine_if(is_whole))
}

fn verify_export(file: &Path, head: &str) -> Result<VerifyAuditResponse, Failure> {
    let mut verifier = Verifier::default();
    verifier.expect(head).map_err(Failure::refused)?;
    let unreadable = |error| Failure::cannot(format!("can't read {} as UTF-8 text: {error}", file.display()));
    let progress = Progress::counting("Checking the entries", None);
    for text in BufReader::new(File::open(file).map_err(unreadable)?).lines() {
        progress.advance(1);
        let text = text.map_err(unreadable)?;
        let text = text.trim_start_matches('\u{feff}').trim();
        if !text.is_empty() && !verifier.take(serde_json::from_str(text).ok().as_ref()) {
            break;
        }
    }
    let report = verifier.finish();
    if report.sound_entries == 0 && report.broken_sequence == 0 {
        return Err(Failure::refused(format!("{} holds no entry; export the log again", file.display())));
    }
    Ok(report)
}
