//! An agent's files and memory, as one audience sees them.

use guildhall_proto::memory::{ListAudiencesRequest, ListFilesRequest, ReadFileRequest, SearchRequest};
use tonic::Status;

use super::editor::{self, client, scope};
use super::frame;
use crate::fields::Fields;
use crate::pages::names;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

fn address(page: &str, query: &Fields, path: &str) -> String {
    href(page, &[("agent", &query.get("agent")), ("audience", &query.get("audience")), ("path", path)])
}

/// A form that chooses whose view a page shows. It is `None` while only the owner has files.
async fn chooser(visit: &Visit, query: &Fields, page: &'static str) -> Result<Option<FormView>, Status> {
    let request = ListAudiencesRequest { agent_id: query.get("agent"), page_size: 1000, page_token: String::new() };
    let folders = ask(client(visit).list_audiences(request)).await?.audiences;
    let others = folders.iter().map(|folder| folder.audience.as_str()).filter(|audience| !audience.is_empty());
    let options: Vec<_> =
        [("", t!("owner"))].into_iter().chain(others.map(|it| (it, names::conversation(it)))).collect();
    let chooser = search(page).hidden("agent", &query.get("agent"));
    Ok((options.len() > 1).then(|| chooser.select("audience", t!("audience"), options, &query.get("audience"))))
}

/// A day of a conversation is read like a file, under its session's key.
fn is_conversation(path: &str) -> bool {
    path.starts_with("conversations/") && path.contains(':')
}

/// Links to each folder above a path.
fn crumbs(query: &Fields) -> Html {
    let path = query.exact("path");
    let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    let name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let above: Html =
        folders.map(|folder| html![link(&address("/agents/files", query, folder), name(folder)), " / "]).collect();
    element("span", "", html![link(&address("/agents/files", query, ""), t!("workspace")), " / ", above, name(&path)])
}

pub async fn files(visit: Visit, query: Fields) -> Shown {
    let request = ListFilesRequest {
        scope: scope(&query),
        path: query.exact("path"),
        page_size: 0,
        page_token: query.get("page"),
    };
    let mut memory = client(&visit);
    let (chooser, page) = tokio::try_join!(chooser(&visit, &query, "/agents/files"), ask(memory.list_files(request)))?;
    // Such names are the services' own records.
    let is_shown = |path: &str| !path.starts_with('.') && !path.contains("/.");
    let rows = page.entries.iter().filter(|entry| is_shown(&entry.path)).map(|entry| {
        let (page, mark) = if entry.is_folder { ("/agents/files", "/") } else { ("/agents/file", "") };
        let size = (!entry.is_folder).then(|| count(entry.size_bytes));
        row![
            link_as("subject", &address(page, &query, &entry.path), html![&entry.path, mark]),
            size,
            time(entry.update_time)
        ]
    });
    let files = table([t!("name"), t!("bytes"), t!("time")], rows).or(empty(t!("folder-empty")));
    let new = search("/agents/edit").hidden("agent", &query.get("agent")).hidden("audience", &query.get("audience"));
    let new = new.hidden("folder", &query.exact("path")).text("path", t!("new-file-name"), "").required();
    let body = html![
        group("toolbar", chooser.map(|chooser| chooser.buttons([(t!("show"), "", "")]))),
        card(crumbs(&query), html![files, pager(&query, "page", &page.next_page_token)]),
        group("toolbar", new.buttons([(t!("create-file"), "", "")])),
    ];
    Ok(frame(&visit, &query.get("agent"), "/agents/files", body))
}

pub async fn file(visit: Visit, query: Fields) -> Shown {
    let text =
        ask(client(&visit).read_file(ReadFileRequest { scope: scope(&query), path: query.exact("path") })).await?.text;
    let text = group("whole", exact(text.trim_start_matches('\u{feff}'))).or(empty(t!("file-empty")));
    if is_conversation(&query.exact("path")) {
        return Ok(frame(&visit, &query.get("agent"), "/agents/memory", card(t!("from-conversation"), text)));
    }
    let edit = link_as(
        "button",
        &editor::address(&query.get("agent"), &query.get("audience"), &query.exact("path")),
        t!("edit"),
    );
    Ok(frame(&visit, &query.get("agent"), "/agents/files", card(crumbs(&query), html![text, group("buttons", edit)])))
}

pub async fn memory(visit: Visit, query: Fields) -> Shown {
    let search_notes =
        async { if query.has("words") { hits(&visit, &query).await } else { Ok(empty(t!("memory-hint"))) } };
    let (chooser, found) = tokio::join!(chooser(&visit, &query, "/agents/memory"), search_notes);
    let words = chooser?.unwrap_or_else(|| search("/agents/memory").hidden("agent", &query.get("agent")));
    let words = words.text("words", t!("search-words"), &query.get("words"));
    Ok(frame(
        &visit,
        &query.get("agent"),
        "/agents/memory",
        html![group("toolbar", words.submit(t!("search"))), panel(found)],
    ))
}

async fn hits(visit: &Visit, query: &Fields) -> Part {
    let request =
        SearchRequest { scope: scope(query), query: query.get("words"), max_results: 20, ..SearchRequest::default() };
    let found = ask(visit.clients.memory().search(request)).await?;
    let hits = found.hits.iter().map(|hit| {
        let name = if is_conversation(&hit.path) {
            t!("from-conversation")
        } else {
            format!("{}:{}", hit.path, hit.start_line)
        };
        let place = link(&address("/agents/file", query, &hit.path), name);
        item(html![place, aside(&hit.date)], exact(&hit.snippet))
    });
    Ok(html![notice(Tone::Warn, ticked(&found.notice)), hits.collect::<Html>().or(empty(t!("no-matching-notes")))])
}
