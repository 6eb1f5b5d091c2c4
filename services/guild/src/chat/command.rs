//! Chat commands, read into the actions that the rules take and the questions that the records answer.

use guildhall_config::guild::GuildCommand;
use guildhall_domain::PersonId;
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_proto::workflow::{
    AdjustPoints, AdoptText, DecidePublication, DeclineReview, GiveVerdict, MemberRole, MemberStatus, ReassignReview,
    RegisterWriterBot, ReviewVerdict, SaveMember, UnpublishText,
};

use crate::rules::Refusal;
use crate::wording::{Phrase, Say};

#[derive(Debug, PartialEq)]
pub enum Command {
    Act(Action),
    Ask(Question),
}

#[derive(Debug, PartialEq)]
pub enum Question {
    Status(Option<String>),
    Text(String),
    PendingReviews,
    Points,
    Shop,
    Leaderboard,
    Personas,
}

/// `here` is the submission in whose thread it was typed.
pub fn parse(command: GuildCommand, arguments: &str, channel: &str, here: Option<&str>) -> Result<Command, Refusal> {
    use {Command::*, Question::*};
    let (first, rest) = word(arguments);
    Ok(match (command, first.to_lowercase().as_str()) {
        (GuildCommand::Status, _) => Ask(Status(subject(arguments, here).map(|(id, _)| id))),
        (GuildCommand::Review, "") => Ask(PendingReviews),
        (GuildCommand::Review, _) => review(arguments, here).ok_or_else(|| worded_usage(Say::ReviewUsage))?,
        (GuildCommand::Points, _) => Ask(Points),
        (GuildCommand::Leaderboard, _) => Ask(Leaderboard),
        (GuildCommand::Redeem, "") => Ask(Shop),
        (GuildCommand::Redeem, _) => Act(Action::Redeem(arguments.trim().into())),
        (GuildCommand::Withdraw, _) => {
            Act(Action::Withdraw(subject(arguments, here).ok_or_else(|| usage("`/withdraw SUB-001`"))?.0))
        }
        (GuildCommand::Persona, "list" | "") => Ask(Personas),
        (GuildCommand::Persona, "register") => Act(Action::Persona(rest.into())),
        (GuildCommand::Persona, _) => return Err(usage("`/persona register NAME`, `/persona list`")),
        (GuildCommand::Bot, verb @ ("add" | "register" | "remove")) => {
            Act(Action::Bot(RegisterWriterBot { account: account(rest, channel), remove: verb == "remove" }))
        }
        (GuildCommand::Bot, _) => return Err(usage("`/bot add|remove @bot`")),
        (GuildCommand::Admin, "member") => {
            Act(Action::SaveMember(member(rest, channel).ok_or_else(|| worded_usage(Say::MemberUsage))?))
        }
        (GuildCommand::Admin, verb) => Act(admin(verb, rest, here).ok_or_else(|| worded_usage(Say::AdminUsage))?),
        // In a room that takes texts, `/submit` does not come here.
        (GuildCommand::Submit, _) => return Err(Say::NoText.into()),
    })
}

fn worded_usage(usage: Say) -> Refusal {
    Phrase::from(Say::Usage).with_phrase("usage", usage)
}

fn usage(text: &str) -> Refusal {
    Say::Usage.with("usage", text)
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

/// The submission that the first word names, else the thread's, and what follows. In a thread, a bare number is
/// the start of a sentence.
fn subject<'a>(text: &'a str, here: Option<&str>) -> Option<(String, &'a str)> {
    let (first, rest) = word(text);
    let names_one = first.to_uppercase().starts_with("SUB-") || here.is_none() && first.parse::<u64>().is_ok();
    if names_one { Some((first.into(), rest)) } else { Some((here?.into(), text.trim())) }
}

fn review(arguments: &str, here: Option<&str>) -> Option<Command> {
    let (reference, rest) = subject(arguments, here)?;
    let (verdict, feedback) = word(rest);
    let verdict = match verdict.to_lowercase().trim_end_matches([':', ',']) {
        "" => return Some(Command::Ask(Question::Text(reference))),
        "decline" | "사양" => {
            return Some(Command::Act(Action::Decline(DeclineReview { id: reference, reason: feedback.into() })));
        }
        "approve" | "승인" => ReviewVerdict::Approve,
        "changes" | "수정" => ReviewVerdict::Changes,
        "reject" | "거부" | "거절" => ReviewVerdict::Reject,
        _ => return None,
    };
    let (consistency, feedback) = match feedback.strip_prefix("consistency=").map(word) {
        Some((mark, feedback)) => (Some(mark.parse().ok()?), feedback),
        None => (None, feedback),
    };
    Some(Command::Act(Action::Review(GiveVerdict {
        reference,
        verdict: verdict.into(),
        feedback: feedback.into(),
        consistency,
    })))
}

fn admin(verb: &str, rest: &str, here: Option<&str>) -> Option<Action> {
    Some(match verb {
        "approve" | "reject" => {
            let (reference, reason) = subject(rest, here)?;
            Action::Decide(DecidePublication { reference, approve: verb == "approve", reason: reason.into() })
        }
        "retry" => Action::Retry(subject(rest, here)?.0),
        "reassign" => {
            let (id, rest) = subject(rest, here)?;
            let (from, to) = word(rest);
            // A dash stands for a place that nobody has.
            let from_member = if from == "-" { String::new() } else { from.to_lowercase() };
            Action::Reassign(ReassignReview { id, from_member, to_member: to.to_lowercase() })
        }
        "unpublish" => {
            let (id, reason) = subject(rest, here)?;
            Action::Unpublish(UnpublishText { id, reason: reason.into() })
        }
        "adopt" => {
            let (author, path) = Some(word(rest)).filter(|(_, path)| !path.is_empty())?;
            Action::Adopt(AdoptText { author: author.to_lowercase(), path: path.trim_matches('`').into() })
        }
        "report" => Action::Report(true),
        "points" => {
            let (member, rest) = word(rest);
            let (points, reason) = word(rest);
            Action::Adjust(AdjustPoints {
                member_id: member.to_lowercase(),
                points: points.parse().ok()?,
                reason: reason.into(),
            })
        }
        _ => return None,
    })
}

/// A word with no `=` continues the value before it, so that a name can have spaces.
fn member(text: &str, channel: &str) -> Option<SaveMember> {
    let (id, settings) = word(text);
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for word in settings.split_whitespace() {
        match word.split_once('=') {
            Some((key, value)) => pairs.push((key, value.into())),
            None => pairs.last_mut()?.1.extend([" ", word]),
        }
    }
    let mut member = SaveMember { id: id.to_lowercase(), ..SaveMember::default() };
    for (key, value) in pairs {
        let value = value.trim();
        match key {
            "name" => member.name = value.into(),
            "account" => member.add_accounts.push(account(value, channel)),
            "remove" => member.remove_accounts.push(account(value, channel)),
            "domains" => member.domains = value.split(',').map(str::to_owned).collect(),
            "referrer" => member.referred_by = value.to_lowercase(),
            "role" => member.set_role(MemberRole::from_str_name(&format!("MEMBER_ROLE_{}", value.to_uppercase()))?),
            "status" => {
                member.set_status(MemberStatus::from_str_name(&format!("MEMBER_STATUS_{}", value.to_uppercase()))?)
            }
            _ => return None,
        }
    }
    (!id.is_empty()).then_some(member)
}

/// A mention, a bare id on this platform, or `channel:id`. A user name is left as it is, for the rules to refuse.
fn account(written: &str, channel: &str) -> String {
    let id = written.trim_start_matches("<@").trim_start_matches('!').trim_end_matches('>');
    if id.contains([':', '@']) { id.into() } else { PersonId::new(channel, id).into() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_verdict_in_a_thread_needs_no_id() {
        let verdict = |reference: &str| {
            let (reference, verdict) = (reference.into(), ReviewVerdict::Approve.into());
            Ok(Command::Act(Action::Review(GiveVerdict {
                reference,
                verdict,
                feedback: "좋은\n글".into(),
                consistency: Some(85),
            })))
        };
        assert_eq!(
            parse(GuildCommand::Review, "승인 consistency=85 좋은\n글", "slack", Some("SUB-003")),
            verdict("SUB-003")
        );
        assert_eq!(
            parse(GuildCommand::Review, "sub-4@ab Approve consistency=85 좋은\n글", "slack", Some("SUB-003")),
            verdict("sub-4@ab")
        );
        assert_eq!(parse(GuildCommand::Review, "approve", "slack", None).unwrap_err().say, Say::Usage);
    }

    #[test]
    fn a_member_is_named_by_a_mention() {
        let member = member("Mina account=<@42> name=Kim Mina role=admin", "discord").unwrap();
        assert_eq!((member.id.as_str(), member.name.as_str(), member.role()), ("mina", "Kim Mina", MemberRole::Admin));
        assert_eq!(member.add_accounts, ["discord:42"]);
        assert_eq!(super::member("jun referrer=Mina", "discord").unwrap().referred_by, "mina");
        assert_eq!(admin("points", "Mina 5 prize", None), admin("points", "mina 5 prize", None));
    }

    proptest! {
        #[test]
        fn nothing_in_a_review_changes_its_verdict_or_its_subject(
            feedback in "(approve|승인|SUB-009|consistency|[=@<> \n가]){0,8}", gap in "[ \n\u{3000}]{1,2}",
        ) {
            let (reference, verdict) = ("SUB-001".into(), ReviewVerdict::Reject.into());
            let meant = GiveVerdict { reference, verdict, feedback: feedback.trim().into(), consistency: None };
            match parse(GuildCommand::Review, &["SUB-001", "reject", &feedback].join(&gap), "slack", Some("SUB-002")) {
                Ok(command) => prop_assert_eq!(command, Command::Act(Action::Review(meant))),
                Err(refusal) => prop_assert!(refusal.say == Say::Usage && meant.feedback.starts_with("consistency=")),
            }
        }

        #[test]
        fn any_arguments_give_a_command_or_its_usage(
            command in "status|review|redeem|withdraw|persona|bot|admin",
            arguments in "(member |points |add |approve |reassign |adopt |role=|name=|SUB-|<@|[-1=>, 가İ]){0,8}",
        ) {
            prop_assert!(parse(GuildCommand::named(&command).unwrap(), &arguments, "discord", None).err().is_none_or(|it| it.say == Say::Usage));
        }
    }

    #[test]
    fn fuzz_guild_commands() {
        let samples = [
            "SUB-001 approve consistency=4 좋아요",
            "member add <@U1> name=미나 role=writer,editor",
            "points <@1> -5 why",
        ];
        guildhall_fuzz::fuzz(&samples, |text| {
            for command in ["status", "review", "redeem", "withdraw", "persona", "bot", "admin"] {
                parse(GuildCommand::named(command).unwrap(), text, "slack", None).ok();
            }
        });
    }
}
