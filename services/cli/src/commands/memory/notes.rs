//! `memory search`, `memory audiences` and `memory forget`.

use guildhall_domain::Audience;
use guildhall_proto::memory::{ForgetRequest, ForgetResponse, Hit, ListAudiencesRequest, SearchRequest};
use serde_json::json;

use super::workspace_client;
use crate::cli::patient;
use crate::json::{merge, shapes};
use crate::pages::read_pages;
use crate::{Cli, Exit, Outcome, output, progress};

pub async fn search(cli: &Cli, request: SearchRequest) -> Outcome {
    let found = progress::during("Searching", cli.clients()?.memory().search(request)).await?.into_inner();
    let as_text = |hit: &Hit| {
        let snippet = hit.snippet.replace("\n\n", "\n").replace('\n', "\n  ");
        let about = format!("{:.2}  {}  {}", hit.score, hit.date, hit.speaker);
        format!("{}:{}-{}  {}\n  {snippet}", hit.path, hit.start_line, hit.end_line, about.trim_end())
    };
    cli.show_message(&found, search_json, || {
        let mut parts: Vec<String> = found.hits.iter().map(as_text).collect();
        parts.extend(found.hits.is_empty().then(|| "No note matches.".to_owned()));
        parts.extend(output::non_empty(&found.notice).map(str::to_owned));
        parts.join("\n\n")
    });
    Ok(Exit::Fine)
}

pub async fn audiences(cli: &Cli, agents: Vec<String>) -> Outcome {
    let (client, mut rows) = (workspace_client(cli)?, Vec::new());
    for agent_id in agents {
        let request = ListAudiencesRequest { agent_id: agent_id.clone(), page_size: 1000, ..Default::default() };
        let audiences = read_pages!(client.list_audiences(request).audiences).await?;
        rows.extend(audiences.into_iter().map(|it| [agent_id.clone(), it.audience, it.path]));
    }
    let as_json = |[agent, audience, path]: &[String; 3]| json!({ "agent": agent, "audience": audience, "path": path });
    cli.show_list("audiences", &rows, as_json, || match rows.is_empty() {
        true => "No person or room has notes or files of its own.".to_owned(),
        false => output::table(&["AGENT", "AUDIENCE", "FOLDER"], &rows),
    });
    Ok(Exit::Fine)
}

pub async fn forget(cli: &Cli, person: &str) -> Outcome {
    let person = &guildhall_config::Descriptor::plain_person(person);
    // An audience is taken too. Text that is neither goes to the service as it is, which says what to write.
    let audience = match (person.parse::<Audience>(), person.parse()) {
        (Err(_), Ok(id)) => Audience::Person(id).to_string(),
        _ => person.to_owned(),
    };
    let request = patient(ForgetRequest { audience: audience.clone() });
    let gone =
        progress::during(format!("Forgetting {person}"), workspace_client(cli)?.forget(request)).await?.into_inner();
    let report = merge([json!({ "audience": audience }), forgotten_json(&gone)]);
    cli.show(&report, || forgotten_text(person, &gone));
    Ok(Exit::Fine)
}

fn forgotten_text(person: &str, gone: &ForgetResponse) -> String {
    let counts = [
        ("Transcripts", gone.transcripts.into()),
        ("Turns, with their tool results", gone.turns.into()),
        ("Records of messages", gone.messages.into()),
        ("Files that they sent to rooms", gone.room_attachments.into()),
        ("Calls that needed an owner", gone.approvals.into()),
        ("Schedules", gone.schedules.into()),
        ("Tasks", gone.tasks.into()),
        ("Skill proposals", gone.proposals.into()),
        ("Bodies of audit entries", gone.audit_entries),
    ];
    let folders =
        (!gone.agent_ids.is_empty()).then(|| format!("Notes and files removed from: {}", gone.agent_ids.join(", ")));
    let counts = counts.into_iter().filter(|(_, count)| *count > 0).map(|(what, count)| format!("{what}: {count}"));
    let removed: Vec<String> = folders.into_iter().chain(counts).chain(gone.removed_by_applications.clone()).collect();
    let unreached = gone.unreached.join("\n- ");
    match removed.is_empty() {
        true => format!("Nothing was kept for {person}. `guildhall memory audiences` lists those who have notes."),
        false => format!("Forgot {person}.\n{}\n\nIt can't reach:\n- {unreached}", removed.join("\n")),
    }
}

shapes! {
    fn search_json(memory::SearchResponse) {
        hits { path, start_line, end_line, score: self => rounded_score, snippet, date or null, speaker or null, superseded: is_superseded },
        notice or null,
    }
    fn forgotten_json(memory::ForgetResponse) {
        agents: agent_ids, transcripts, proposals, turns, messages, room_attachments, approvals, schedules, tasks,
        audit_entries, removed_by_applications, unreached,
    }
}

fn rounded_score(hit: &Hit) -> f64 {
    (f64::from(hit.score) * 1000.0).round() / 1000.0
}
