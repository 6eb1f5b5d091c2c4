//! Writing a persona, a note or a skill. Its diff is shown before it is saved.

use axum::Form;
use guildhall_proto::memory::workspace_service_client::WorkspaceServiceClient;
use guildhall_proto::memory::{ReadFileRequest, ReadFileResponse, Scope, WriteFileRequest, WriteFileResponse};
use guildhall_rpc::{Channel, Role};
use tonic::{Code, Status};

use super::{find, frame};
use crate::fields::Fields;
use crate::pages::{Done, names, saved};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

const MANIFEST: &str = "SKILL.md";

pub fn client(visit: &Visit) -> WorkspaceServiceClient<Channel> {
    // A diff holds a file twice, which can pass the default limit.
    WorkspaceServiceClient::new(visit.clients.channel(Role::Memory)).max_decoding_message_size(usize::MAX)
}

pub fn scope(fields: &Fields) -> Option<Scope> {
    Some(Scope { agent_id: fields.get("agent"), audience: fields.get("audience") })
}

pub fn address(agent: &str, audience: &str, path: &str) -> String {
    href("/agents/edit", &[("agent", agent), ("audience", audience), ("path", path)])
}

/// `None` if there is no such file yet.
async fn read(visit: &Visit, fields: &Fields, path: &str) -> Result<Option<ReadFileResponse>, Status> {
    match ask(client(visit).read_file(ReadFileRequest { scope: scope(fields), path: path.to_owned() })).await {
        Err(status) if status.code() == Code::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// The fields that name a file.
fn naming(form: FormView, fields: &Fields, path: &str) -> FormView {
    form.hidden("agent", &fields.get("agent")).hidden("audience", &fields.get("audience")).hidden("path", path)
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let (id, skill) = (&find(&visit, &query.get("agent"))?.id, query.get("skill"));
    let mut path = match (query.get("folder"), query.exact("path")) {
        _ if !skill.is_empty() => format!("skills/{skill}/{MANIFEST}"),
        (folder, name) if !folder.is_empty() => format!("{folder}/{name}"),
        (_, path) => path,
    };
    let mut file = read(&visit, &query, &path).await?;
    if let Some(folder) = path.strip_suffix(MANIFEST).filter(|_| file.is_none()) {
        // Some skills are published with that name in lower case.
        let other = format!("{folder}{}", MANIFEST.to_lowercase());
        file = read(&visit, &query, &other).await?;
        path = if file.is_some() { other } else { path };
    }
    let start = match skill.as_str() {
        "" => String::new(),
        name => format!("---\nname: {name}\ndescription: {}\n---\n\n{}\n", t!("skill-when"), t!("skill-how")),
    };
    let editor = naming(sheet("/agents/edit"), &query, &path)
        .hidden("base", file.as_ref().map_or("", |file| &file.sha256))
        .editor("text", t!("text"), file.as_ref().map_or(&start, |file| &file.text));
    let editor = match file {
        Some(_) => editor.buttons([(t!("review-change"), "save", "primary"), (t!("delete-file"), "delete", "danger")]),
        None => editor.submit(t!("review-change")),
    };
    let title = html![
        &path,
        file.is_none().then(|| badge(Tone::Plain, t!("new-file"))),
        query.has("audience").then(|| badge(Tone::Plain, names::conversation(&query.get("audience")))),
    ];
    let here = if path.starts_with("skills/") { "/agents/skills" } else { "/agents/files" };
    Ok(frame(&visit, id, here, card(title, editor)))
}

fn is_deletion(fields: &Fields) -> bool {
    fields.get("choice") == "delete"
}

async fn write(visit: &Visit, fields: &Fields, base: String, validate_only: bool) -> Result<WriteFileResponse, Status> {
    let text = (!is_deletion(fields)).then(|| fields.exact("text"));
    let request =
        WriteFileRequest { scope: scope(fields), path: fields.exact("path"), text, base_sha256: base, validate_only };
    ask(client(visit).write_file(request)).await.map_err(|status| match status.code() {
        Code::Aborted => Status::aborted(t!("file-overtaken")),
        _ => status,
    })
}

/// The diff is against the file as it is now, so it also shows what a save would undo of somebody else's change.
pub async fn review(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let path = fields.exact("path");
    let base = read(&visit, &fields, &path).await?.map(|file| file.sha256).unwrap_or_default();
    let change = write(&visit, &fields, base.clone(), true).await?;
    if change.diff.is_empty() && !base.is_empty() && !is_deletion(&fields) {
        return Ok(Page::review(t!("review-change"), empty(t!("nothing-changed"))));
    }
    let is_stale = base != fields.get("base");
    let save = naming(form("/agents/save"), &fields, &path).hidden("base", &base);
    let save = match (is_deletion(&fields), is_stale) {
        (true, _) => save.buttons([(t!("delete-file"), "delete", "danger")]),
        (false, true) => save.hidden("text", &fields.exact("text")).buttons([(t!("apply-anyway"), "", "danger")]),
        (false, false) => save.hidden("text", &fields.exact("text")).submit(t!("apply")),
    };
    let body = html![
        is_stale.then(|| notice(Tone::Warn, t!("changed-meanwhile"))),
        diff(&change.diff),
        titled(t!("deleted-too"), list(change.other_deleted_paths.iter().map(code))),
        save,
    ];
    Ok(Page::review(t!("review-change"), body))
}

pub async fn save(visit: Visit, Form(fields): Form<Fields>) -> Done {
    write(&visit, &fields, fields.get("base"), false).await?;
    let (agent, audience, path) = (fields.get("agent"), fields.get("audience"), fields.exact("path"));
    let (page, path) = match is_deletion(&fields) {
        _ if path.starts_with("skills/") => ("/agents/skills", ""),
        true => ("/agents/files", path.rsplit_once('/').map_or("", |(folder, _)| folder)),
        false => ("/agents/file", path.as_str()),
    };
    Ok(saved(&href(page, &[("agent", &agent), ("audience", &audience), ("path", path)])))
}
