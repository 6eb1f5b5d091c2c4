//! The tools that the memory service carries out. It sees the audience of the call, and no other.

use guildhall_policy::Mode;
use guildhall_proto::common::{FileChange, Receipt, ToolStatus};
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{
    self, GetNoteRequest, ProposeSkillRequest, SearchRequest, WriteNoteRequest, WriteNoteResponse,
};
use guildhall_provenance::runs;
use guildhall_rpc::Role;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::block_in_place;

use crate::call::Call;
use crate::files::Change;
use crate::guarded::{self, Review};
use crate::plan::TierReason;
use crate::provenance::{self, Source, marks};
use crate::tool::{Output, Plan, Tool, ToolError};

pub struct Search;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchArgs {
    query: String,
    max_results: Option<u32>,
    min_score: Option<f32>,
    /// First day, as YYYY-MM-DD
    from: Option<String>,
    to: Option<String>,
}

impl Tool for Search {
    type Args = SearchArgs;
    const NAME: &str = "memory_search";
    const DESCRIPTION: &str = "Search your notes and past conversations. Do so before answering about past work, people or decisions. \
        Ask a whole question; it understands words like \"yesterday\".";

    async fn run(call: &Call, args: SearchArgs) -> Result<Output, ToolError> {
        let request = SearchRequest {
            scope: call.scope(),
            query: args.query,
            max_results: args.max_results.unwrap_or(0),
            min_score: args.min_score.unwrap_or(0.0),
            from: args.from.unwrap_or_default(),
            to: args.to.unwrap_or_default(),
        };
        let found = call.clients().memory().search(request).await?.into_inner();
        let hits = found.hits.iter().map(|hit| {
            let score = format!("score {:.2}", hit.score);
            let about =
                [score.as_str(), &hit.date, &hit.speaker, if hit.is_superseded { "no longer true" } else { "" }];
            let about: Vec<&str> = about.into_iter().filter(|part| !part.is_empty()).collect();
            format!("{} lines {}-{} ({})\n{}", hit.path, hit.start_line, hit.end_line, about.join(", "), hit.snippet)
        });
        let mut parts: Vec<String> = hits.collect();
        parts.extend(parts.is_empty().then(|| "No note matches.".to_owned()));
        parts.extend((!found.notice.is_empty()).then(|| format!("[{}]", found.notice)));
        let source = Source::files(found.hits.into_iter().map(|hit| hit.path));
        let receipt =
            Receipt { provenance: provenance::of_result(call, &source, ToolStatus::Ok).await, ..Receipt::default() };
        Ok(Output { receipt, ..Output::text(parts.join("\n\n")) })
    }
}

pub struct Get;

#[derive(Deserialize, JsonSchema)]
pub struct GetArgs {
    path: String,
    from: Option<u32>,
    lines: Option<u32>,
}

impl Tool for Get {
    type Args = GetArgs;
    const NAME: &str = "memory_get";
    const DESCRIPTION: &str = "Read lines of a note or a conversation, such as those around a hit.";

    async fn plan(call: &Call, args: &GetArgs) -> Result<Plan, ToolError> {
        Ok(Plan::showing(call.files().subject(&args.path)?))
    }

    async fn run(call: &Call, GetArgs { path, from, lines }: GetArgs) -> Result<Output, ToolError> {
        let (from_line, line_count) = (from.unwrap_or(0), lines.unwrap_or(0));
        let request = GetNoteRequest { scope: call.scope(), path, from_line, line_count };
        Ok(Output::text(call.clients().memory().get_note(request).await?.into_inner().text))
    }
}

pub struct Write;

#[derive(Deserialize, JsonSchema)]
pub struct WriteArgs {
    #[serde(default)]
    text: String,
    layer: Option<Layer>,
    /// Quotes from notes that the person says are no longer true
    #[serde(default)]
    replaces: Vec<String>,
    /// Quotes from notes that they ask you to forget
    #[serde(default)]
    deletes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Layer {
    Daily,
    LongTerm,
    Group,
    State,
}

impl WriteArgs {
    /// A note can move guarded numbers as well as any other write.
    async fn review(&self, call: &Call) -> Result<Review, ToolError> {
        let files = call.files();
        let (path, kept) = match self.layer {
            _ if guarded::guards(call, &files).is_empty() => return Ok(Review::default()),
            Some(Layer::State) => ("state.md", Vec::new()),
            Some(Layer::LongTerm) => ("MEMORY.md", block_in_place(|| files.bytes("MEMORY.md"))?.unwrap_or_default()),
            _ => return Ok(Review::default()),
        };
        let content = Some(format!("{}\n{}", String::from_utf8_lossy(&kept), self.text));
        guarded::review(call, &files, &[Change { path: files.name(path, Mode::Read)?, content }]).await
    }
}

impl Tool for Write {
    type Args = WriteArgs;
    const NAME: &str = "memory_write";
    const DESCRIPTION: &str = "Save a note: to today's log by default. long-term is in every prompt; group is read by everyone and needs approval; state replaces state.md.";

    async fn plan(call: &Call, args: &WriteArgs) -> Result<Plan, ToolError> {
        if args.layer == Some(Layer::Group) {
            return Ok(Plan::always_ask(vec![TierReason::GroupNote]));
        }
        Ok(args.review(call).await?.plan().inside())
    }

    async fn run(call: &Call, args: WriteArgs) -> Result<Output, ToolError> {
        args.review(call).await?.admit(call).await?;
        let layer = match args.layer {
            None | Some(Layer::Daily) => memory::Layer::Daily,
            Some(Layer::LongTerm) => memory::Layer::LongTerm,
            Some(Layer::Group) => memory::Layer::Group,
            Some(Layer::State) => memory::Layer::State,
        };
        // An owner has read a note for the group, word for word.
        let is_marked = layer != memory::Layer::Group && marks::needs_mark(call, "");
        let text = if is_marked { marks::in_note(call, "", &args.text) } else { args.text.clone() };
        let (has_mark, is_deletion) = (text != args.text, !args.deletes.is_empty());
        let request = WriteNoteRequest {
            scope: call.scope(),
            text,
            layer: layer.into(),
            owner_approved: call.has_explicit_approval,
            replaces: args.replaces,
            deletes: args.deletes,
            persons_words: is_marked.then(|| persons_words(call)),
            note_time: call.turn.ended_conversation.as_ref().and_then(|ended| ended.end_time),
        };
        let note = call.clients().memory().write_note(request).await?.into_inner();
        let saved = Output::text(outcome(&note, has_mark, is_deletion));
        let file = FileChange { path: note.path, sha256_before: note.sha256_before, sha256_after: note.sha256_after };
        let files = Some(file).filter(|file| !file.path.is_empty()).into_iter().chain(note.changed_files).collect();
        Ok(Output { receipt: Receipt { files, ..Receipt::default() }, ..saved })
    }
}

/// What the person wrote in the message that this turn answers, without what they quoted.
fn persons_words(call: &Call) -> String {
    let is_a_persons = call.turn.cause.is_none() && call.turn.sender.as_ref().is_some_and(|sender| !sender.is_bot);
    runs(&call.turn.text).into_iter().filter(|(_, is_quoted)| is_a_persons && !is_quoted).map(|(run, _)| run).collect()
}

fn outcome(note: &WriteNoteResponse, has_mark: bool, is_deletion: bool) -> String {
    let remark = if has_mark { " It is marked [from outside], since outside text was in view." } else { "" };
    let mut parts = Vec::from_iter((!note.path.is_empty()).then(|| format!("Saved to {}.{remark}", note.path)));
    parts.extend(note.change.as_ref().map(|memory::Change { number, diff, .. }| {
        format!("Changed these notes. The person can take it back with /memory undo {number}.\n{diff}")
    }));
    if is_deletion {
        parts.push(
            "The conversation in which it was said can still be searched, until its transcript expires.".to_owned(),
        );
    }
    if !note.related.is_empty() {
        let advice = "If it makes one of these earlier notes untrue, send it again with that note's words in replaces:";
        parts.push(advice.to_owned());
        parts.extend(note.related.iter().map(|hit| format!("{}: {}", hit.path, hit.snippet)));
    }
    parts.join("\n")
}

pub struct ProposeSkill;

#[derive(Deserialize, JsonSchema)]
pub struct ProposeArgs {
    name: String,
    /// The whole SKILL.md, with its frontmatter
    content: String,
    reason: Option<String>,
}

impl Tool for ProposeSkill {
    type Args = ProposeArgs;
    const NAME: &str = "skill_propose";
    const DESCRIPTION: &str = "Propose a new or changed skill. Nothing changes until a person applies it.";

    async fn run(call: &Call, ProposeArgs { name, content, reason }: ProposeArgs) -> Result<Output, ToolError> {
        let request = ProposeSkillRequest { scope: call.scope(), name, content, reason: reason.unwrap_or_default() };
        let mut skills = SkillServiceClient::new(call.clients().channel(Role::Memory));
        let id = skills.propose_skill(request).await?.into_inner().proposal.unwrap_or_default().id;
        Ok(Output::text(format!("Filed as proposal {id}. The skill is unchanged until a person applies it.")))
    }
}
