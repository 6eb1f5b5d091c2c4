//! The facts that code puts into the herald's turn.

use guildhall_config::guild::GuildLanguage;
use guildhall_proto::common::Event;
use guildhall_proto::workflow::{Member, Submission};

use super::chat::{actor_of, answers};
use super::desk::{Desk, Failure, Setting};
use super::records;
use super::rules::submission::{Tracked, id_in, stage_name};
use super::rules::{Standing, State};

const MAX_SUBMISSIONS: usize = 3;

pub async fn brief(desk: &Desk, setting: &Setting, event: &Event) -> Result<String, Failure> {
    let here = records::thread_owner(&desk.store, event.reply_address.as_ref()).await?;
    let words = event.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let mentioned = words.filter(|word| word.to_uppercase().starts_with("SUB-")).map(id_in);
    let named: Vec<String> = here.into_iter().chain(mentioned).take(MAX_SUBMISSIONS).collect();
    let (_, state) = records::load(&desk.store, &named, None).await?;
    let who = actor_of(setting.snapshot.config(), event).standing(&state)?;
    Ok(facts(setting, &state, &who, &named, in_fiction_room(setting, event)))
}

fn in_fiction_room(setting: &Setting, event: &Event) -> bool {
    let room = setting.rules.rooms.on(&event.channel).and_then(|rooms| rooms.fiction.as_ref());
    [&event.peer, &event.parent_peer].into_iter().flatten().any(|peer| Some(&peer.id) == room)
}

/// No title or review is given: this goes into the system prompt, where a stranger's words have no place.
fn facts(setting: &Setting, state: &State, who: &Standing, named: &[String], is_fiction_room: bool) -> String {
    let mut lines =
        vec!["Guild records, from code. State no score, stage or balance but these; you can change none.".to_owned()];
    lines.extend(is_fiction_room.then(|| "This is the fiction room. Stories have no GEO score.".into()));
    lines.push(match &who.member {
        Some(member) => {
            let unnamed = Member { name: "The asker".into(), ..member.clone() };
            setting.wording.render(GuildLanguage::En, answers::points(setting, &unnamed))
        }
        None => "The asker is not a member, and has no points.".into(),
    });
    let is_wanted = |subject: &&Submission| match (named.is_empty(), who.member.is_some()) {
        (true, _) => who.is(&subject.author),
        (false, is_member) => named.contains(&subject.id) && (is_member || who.is_owner),
    };
    lines.extend(state.submissions.values().rev().filter(is_wanted).take(MAX_SUBMISSIONS).map(describe));
    lines.join("\n")
}

fn describe(subject: &Submission) -> String {
    let (stage, approvals, needed) = (stage_name(subject.stage()), subject.approvals(), subject.reviewers_needed);
    let mut text = format!("\n{}: {stage}; {approvals} of {needed} reviewers approve.", subject.id);
    if !subject.text().problems.is_empty() {
        text += &format!(" Its report lists {} fault(s) to mend before review.", subject.text().problems.len());
    }
    match &subject.text().score {
        Some(score) => format!("{text} Words in quotes are the author's.\n{}", score.report),
        None => format!("{text} It is a story, with no GEO score."),
    }
}
