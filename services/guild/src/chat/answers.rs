//! Answers to the commands that only ask. Of other members, they show only names and points earned.

use std::cmp::Reverse;

use guildhall_proto::common::OutboundFile;
use guildhall_proto::workflow::{Member, Submission};

use super::command::Question;
use crate::context::Context;
use crate::engine::Engine;
use crate::error::GuildError;
use crate::rules::submission::{SubmissionExt, id_in};
use crate::rules::{Actor, month, offers};
use crate::wording::{Phrase, Say, sanitize};
use crate::{findings, records, report};

const LEADERBOARD_ROWS: usize = 20;

pub async fn answer(
    engine: &Engine,
    context: &Context,
    actor: &Actor,
    question: Question,
) -> Result<(String, Vec<OutboundFile>), GuildError> {
    let named = match &question {
        Question::Status(Some(id)) | Question::Text(id) => vec![id_in(id)],
        _ => Vec::new(),
    };
    let (_, state) = records::load(&engine.store, &engine.roster, &named, None).await?;
    let who = actor.principal(&state)?;
    let find = |id: &str| state.submissions.get(&id_in(id)).ok_or_else(|| Say::NoSuchSubmission.with("id", id_in(id)));
    let list = |is_wanted: &dyn Fn(&Submission) -> bool, otherwise: Say| {
        let lines: Vec<_> =
            state.submissions.values().filter(|it| is_wanted(it)).map(|it| context.say(it.summary())).collect();
        if lines.is_empty() { context.say(otherwise) } else { lines.join("\n") }
    };
    let with_findings = |text, subject| findings::under(text, subject, &context.wording, context.language);
    let text = match question {
        Question::Status(Some(id)) => match (find(&id)?, summary(context, find(&id)?)) {
            (subject, text) if who.require_reader(subject).is_ok() => with_findings(text, subject),
            (_, text) => text,
        },
        Question::Status(None) => list(&|subject| who.is(&subject.author) || who.is_admin(), Say::NothingOpen),
        Question::PendingReviews => {
            list(&|subject| subject.pending_reviews().any(|review| who.is(&review.reviewer)), Say::NothingToReview)
        }
        Question::Text(id) => {
            let subject = find(&id)?;
            who.require_reader(subject)?;
            let (summary, id) = (with_findings(context.say(subject.summary()), subject), &subject.id);
            let content = records::content(&engine.store, id).await?;
            let images = content.images.into_iter().map(|(path, content)| (path.replace('/', "-"), content));
            let files = [(format!("{id}.md"), content.text.into_bytes())].into_iter().chain(images);
            return Ok((
                summary,
                files.map(|(name, content)| OutboundFile { name, content, ..OutboundFile::default() }).collect(),
            ));
        }
        Question::Points => context.say(points(context, who.require_member()?)),
        Question::Shop => context.say(Say::Shop.with("items", offers(&context.rules.rewards))),
        Question::Leaderboard => {
            let mut members: Vec<&Member> = state.members.values().filter(|member| member.earned > 0).collect();
            members.sort_by_key(|member| Reverse(member.earned));
            let row =
                |(rank, member): (usize, &Member)| format!("{rank}. {} · {} P", sanitize(&member.name), member.earned);
            let rows: Vec<_> = (1..=LEADERBOARD_ROWS).zip(members).map(row).collect();
            context.say(
                Phrase::from(Say::Leaderboard)
                    .with_markup("rows", if rows.is_empty() { "-".into() } else { rows.join("\n") }),
            )
        }
        Question::Personas => {
            let personas: Vec<_> = state.members.values().flat_map(|member| member.personas.clone()).collect();
            context.say(Say::Personas.with("personas", personas.join(", ")))
        }
    };
    Ok((text, Vec::new()))
}

pub fn summary(context: &Context, subject: &Submission) -> String {
    let impact = report::impact(subject, &context.wording, context.language);
    [context.say(subject.summary())].into_iter().chain(impact).collect::<Vec<_>>().join("\n")
}

pub fn points(context: &Context, member: &Member) -> Phrase {
    let used = member.publications.get(&month(&context.now)).unwrap_or(&0);
    (Say::Points.with("name", &member.name).with("balance", member.balance))
        .with("used", used)
        .with("cap", context.rules.submissions.monthly_cap)
}
