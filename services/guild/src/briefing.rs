//! The facts that code puts into the herald's turn.

use guildhall_config::guild::GuildSubmissions;
use guildhall_proto::common::Event;
use guildhall_proto::workflow::{Member, Submission};
use guildhall_text::Language;
use tonic::Status;

use crate::chat::answers;
use crate::context::Context;
use crate::engine::Engine;
use crate::error::GuildError;
use crate::rules::submission::{SubmissionExt, id_in, stage_name};
use crate::rules::{Principal, State};
use crate::{records, stuck};

const MAX_SUBMISSIONS: usize = 3;
const READ_FIRST: &str = "Before you coach on a submission, read its text, reviews and second opinion with guild_read.";

pub async fn brief(engine: &Engine, event: &Event) -> Result<String, Status> {
    let context = engine.context()?;
    look_up(engine, &context, event).await.map_err(|error| error.into_status(&context))
}

async fn look_up(engine: &Engine, context: &Context, event: &Event) -> Result<String, GuildError> {
    let here = records::submission_at(&engine.store, event.reply_address.as_ref()).await?;
    let words = event.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let mentioned = words.filter(|word| word.to_uppercase().starts_with("SUB-")).map(id_in);
    let named: Vec<String> = here.into_iter().chain(mentioned).take(MAX_SUBMISSIONS).collect();
    let (_, state) = records::load(&engine.store, &engine.roster, &named, None).await?;
    let mut who = context.sender_of(event).principal(&state)?;
    // The tools give the operator an owner's rights, so the briefing must not say that there is nothing to read.
    who.is_owner |= event.api.as_ref().is_some_and(|api| api.operator);
    Ok(facts(context, &state, &who, &named, in_fiction_room(context, event)))
}

fn in_fiction_room(context: &Context, event: &Event) -> bool {
    let room = context.rules.rooms.on(&event.channel).and_then(|rooms| rooms.fiction.as_ref());
    [&event.peer, &event.parent_peer].into_iter().flatten().any(|peer| Some(&peer.id) == room)
}

/// It has no title and no review, because it goes into the system prompt and a stranger wrote those.
fn facts(context: &Context, state: &State, who: &Principal, named: &[String], is_fiction_room: bool) -> String {
    let mut lines =
        vec!["Guild records, from code. State no score, stage or balance but these; you can change none.".to_owned()];
    lines.extend(is_fiction_room.then(|| "This is the fiction room. Stories have no GEO score.".into()));
    lines.extend((!is_fiction_room).then(|| field_rules(&context.rules.submissions)).flatten());
    lines.push(match &who.member {
        Some(member) => {
            let unnamed = Member { name: "The asker".into(), ..member.clone() };
            context.wording.render(Language::En, answers::points(context, &unnamed))
        }
        None => "The asker is not a member, and has no points.".into(),
    });
    let is_owed = |subject: &&Submission| subject.pending_reviews().any(|review| who.is(&review.reviewer));
    let owed: Vec<String> = state.submissions.values().filter(is_owed).map(SubmissionExt::reference).collect();
    lines.extend((!owed.is_empty()).then(|| format!("The asker has yet to review {}.", owed.join(", "))));
    let is_wanted = |subject: &&Submission| match (named.is_empty(), who.member.is_some()) {
        (true, _) => who.is(&subject.author),
        (false, is_member) => named.contains(&subject.id) && (is_member || who.is_owner),
    };
    let wanted: Vec<_> = state.submissions.values().rev().filter(is_wanted).take(MAX_SUBMISSIONS).collect();
    lines.extend(wanted.iter().any(|subject| who.require_reader(subject).is_ok()).then(|| READ_FIRST.into()));
    lines.extend(wanted.into_iter().map(describe));
    lines.join("\n")
}

fn field_rules(rules: &GuildSubmissions) -> Option<String> {
    let list = |name: &str, items: &[String]| (!items.is_empty()).then(|| format!("{name} {}", items.join(", ")));
    let all = [
        list("the frontmatter fields", &rules.required_fields),
        list("the attachments", &rules.required_attachments),
        list("a category among", &rules.categories),
        rules.tag_limit().map(|limit| format!("at most {limit} tags")),
        rules.excerpt_limit().map(|limit| format!("an excerpt of at most {limit} characters")),
    ];
    let all: Vec<String> = all.into_iter().flatten().collect();
    (!all.is_empty()).then(|| format!("An article needs {}.", all.join("; ")))
}

fn describe(subject: &Submission) -> String {
    let (stage, approvals, needed) = (stage_name(subject.stage()), subject.approvals(), subject.reviewers_needed);
    let mut text = format!("\n{}: {stage}; {approvals} of {needed} reviewers approve.", subject.id);
    if !subject.text().problems.is_empty() {
        text += &format!(" Its report lists {} problem(s) to fix before review.", subject.text().problems.len());
    }
    text.extend(stuck::flags(subject, Language::En).into_iter().map(|flag| format!(" Found: {flag}.")));
    match &subject.text().score {
        Some(score) => format!("{text} Words in quotes are the author's.\n{}", score.report),
        None => format!("{text} It is a story, with no GEO score."),
    }
}
