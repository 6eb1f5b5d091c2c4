//! `memory search`, `memory audiences` and `memory forget`.

use guildhall_proto::memory::{ForgetRequest, Hit, ListAudiencesRequest, Scope, SearchRequest};
use serde_json::json;

use super::workspace_client;
use crate::{Cli, Exit, Outcome, output};

pub async fn search(cli: &Cli, scope: Scope, query: String, max_results: u32) -> Outcome {
    let request = SearchRequest { scope: Some(scope), query, max_results, min_score: 0.0 };
    let found = cli.clients()?.memory().search(request).await?.into_inner();
    let as_json = |hit: &Hit| {
        let score = (f64::from(hit.score) * 1000.0).round() / 1000.0;
        json!({ "path": hit.path, "startLine": hit.start_line, "endLine": hit.end_line, "score": score, "snippet": hit.snippet })
    };
    let as_text = |hit: &Hit| {
        let snippet = hit.snippet.replace("\n\n", "\n").replace('\n', "\n  ");
        format!("{}:{}-{}  {:.2}\n  {snippet}", hit.path, hit.start_line, hit.end_line, hit.score)
    };
    let notice = Some(&found.notice).filter(|notice| !notice.is_empty());
    cli.show(&json!({ "hits": found.hits.iter().map(as_json).collect::<Vec<_>>(), "notice": notice }), || {
        let mut parts: Vec<String> = found.hits.iter().map(as_text).collect();
        parts.extend(found.hits.is_empty().then(|| "No note matches.".to_owned()));
        parts.extend(notice.cloned());
        parts.join("\n\n")
    });
    Ok(Exit::Fine)
}

pub async fn audiences(cli: &Cli, agents: Vec<String>) -> Outcome {
    let (mut client, mut rows) = (workspace_client(cli)?, Vec::new());
    for agent_id in agents {
        let mut request =
            ListAudiencesRequest { agent_id: agent_id.clone(), page_size: 1000, page_token: String::new() };
        loop {
            let page = client.list_audiences(request.clone()).await?.into_inner();
            rows.extend(page.audiences.into_iter().map(|it| [agent_id.clone(), it.audience, it.path]));
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                break;
            }
        }
    }
    let as_json = |[agent, audience, path]: &[String; 3]| json!({ "agent": agent, "audience": audience, "path": path });
    cli.show(&json!({ "audiences": rows.iter().map(as_json).collect::<Vec<_>>() }), || match rows.is_empty() {
        true => "No person or room has notes or files of its own.".to_owned(),
        false => output::table(&["AGENT", "AUDIENCE", "FOLDER"], &rows),
    });
    Ok(Exit::Fine)
}

pub async fn forget(cli: &Cli, person: &str) -> Outcome {
    let is_audience = person.starts_with("person:") || person.starts_with("room:") || !person.contains(':');
    let audience = if is_audience { person.to_owned() } else { format!("person:{person}") };
    let gone = workspace_client(cli)?.forget(ForgetRequest { audience: audience.clone() }).await?.into_inner();
    let report = json!({ "audience": audience, "agents": gone.agent_ids, "transcripts": gone.transcripts, "proposals": gone.proposals });
    cli.show(&report, || {
        if gone == Default::default() {
            return format!("Nothing was kept for {person}. `guildhall memory audiences` lists those who have notes.");
        }
        let folders = if gone.agent_ids.is_empty() { "none".to_owned() } else { gone.agent_ids.join(", ") };
        format!(
            "Forgot {person}.\nNotes and files removed from: {folders}\nTranscripts: {}\nSkill proposals: {}",
            gone.transcripts, gone.proposals
        )
    });
    Ok(Exit::Fine)
}
