//! Which messages the guild takes. Code handles them, so no model stands between a writer and the pipeline.

use guildhall_proto::common::Event;
use guildhall_proto::workflow::{GuildIntent, GuildMessage};

use super::{CreatorGuild, GuildCommand};
use crate::Claim;

const PREFIXES: [(&str, GuildIntent); 3] = [
    ("SUBMIT:", GuildIntent::Article),
    ("RESUBMIT:", GuildIntent::Resubmission),
    ("SUBMIT_CREATIVE:", GuildIntent::Fiction),
];

pub fn claim(guild: &CreatorGuild, event: &Event) -> Option<(Claim, GuildMessage)> {
    let room_key = room_key(guild, event)?;
    let (way, mut message) = read(guild, event, room_key)?;
    if room_key == "fiction" && message.intent() == GuildIntent::Article {
        message.set_intent(GuildIntent::Fiction);
    }
    message.parseable |= event.is_from_bot();
    let claim = Claim {
        rule: "guild-pipeline",
        reason: if message.intent() == GuildIntent::Command { "guild-command" } else { "submission" },
        config_path: format!("guild.rooms.{}.{room_key}", event.channel),
        detail: format!("the guild's pipeline takes it: {way}"),
    };
    Some((claim, message))
}

/// The key, in the platform's `guild.rooms` entry, that names where the message was posted.
fn room_key(guild: &CreatorGuild, event: &Event) -> Option<&'static str> {
    let rooms = guild.rooms.on(&event.channel);
    if event.is_direct() {
        // An owner is asked for approvals, and a reviewer for reviews, through whichever bot can reach them.
        let is_answer = ["/admin ", "/review SUB-"].iter().any(|start| event.text.starts_with(start));
        let is_ours = rooms.is_some_and(|rooms| rooms.account_id == event.account_id) || is_answer;
        return is_ours.then_some("accountId");
    }
    let rooms = rooms?;
    let is_here = |room: &String| [&event.peer, &event.parent_peer].into_iter().flatten().any(|peer| peer.id == *room);
    [
        ("submissions", Some(&rooms.submissions)),
        ("fiction", rooms.fiction.as_ref()),
        ("announcements", rooms.announcements.as_ref()),
    ]
    .into_iter()
    .find_map(|(key, room)| room.is_some_and(is_here).then_some(key))
}

/// How the message was recognised, and what it asks for.
fn read(guild: &CreatorGuild, event: &Event, room_key: &str) -> Option<(&'static str, GuildMessage)> {
    let text = without_leading_mentions(&event.text);
    let asks = |intent: GuildIntent, rest: &str| GuildMessage {
        intent: intent.into(),
        rest: rest.to_owned(),
        ..GuildMessage::default()
    };
    let takes_texts = matches!(room_key, "submissions" | "fiction");
    if let Some(typed) = text.strip_prefix('/') {
        let (command, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        let command = command.to_lowercase();
        if GuildCommand::named(&command)? == GuildCommand::Submit && takes_texts {
            return Some(("`/submit`", asks(GuildIntent::Article, rest)));
        }
        return Some(("a command", GuildMessage { command, ..asks(GuildIntent::Command, rest) }));
    }
    if !takes_texts {
        return None;
    }
    if let Some((rest, intent)) =
        PREFIXES.iter().find_map(|(prefix, intent)| Some((text.strip_prefix(prefix)?, *intent)))
    {
        return Some(("a prefix", GuildMessage { parseable: true, ..asks(intent, rest) }));
    }
    let has_file = |ending: &str| event.sent_files().any(|file| file.name.to_lowercase().ends_with(ending));
    if has_file(".md") || has_file(".markdown") {
        return Some(("a Markdown attachment", asks(GuildIntent::Article, "")));
    }
    if let Some(block) = block_with_frontmatter(text) {
        return Some(("a code block with frontmatter", asks(GuildIntent::Article, block)));
    }
    let (first_line, rest) = text.split_once('\n').unwrap_or((text, ""));
    let first_line = first_line.to_lowercase();
    let has_keyword = guild.submissions.keywords.iter().any(|keyword| first_line.contains(&keyword.to_lowercase()));
    // A keyword counts only together with an article. A platform may turn a long one into a .txt file.
    let starts_article = ["---", "+++", "# "].iter().any(|start| rest.trim_start().starts_with(start));
    let article = if starts_article { rest } else { "" };
    (has_keyword && (starts_article || has_file(".txt"))).then(|| ("a keyword", asks(GuildIntent::Article, article)))
}

fn without_leading_mentions(text: &str) -> &str {
    let mut text = text.trim_start();
    while text.starts_with('@') || text.starts_with("<@") {
        text = text.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
    }
    text
}

/// The text from the first code fence on, if that block opens with a frontmatter and has more after it.
fn block_with_frontmatter(text: &str) -> Option<&str> {
    let block = &text[text.find("```")?..];
    let mut lines = block.trim_start_matches('`').lines().map(str::trim);
    // The fence's own line holds a language's name or, on some platforms, the block's first line.
    let mark = lines.by_ref().take(2).find(|line| ["---", "+++"].contains(line))?;
    let closes = lines.by_ref().take_while(|line| !line.starts_with("```")).any(|line| line == mark);
    let has_body = lines.find(|line| !line.is_empty()).is_some_and(|line| !line.starts_with("```"));
    (closes && has_body).then_some(block)
}

#[cfg(test)]
mod tests {
    use guildhall_proto::common::{Attachment, Peer, PeerKind};

    use super::*;

    fn intent(room: &str, text: &str, file: Option<&str>) -> Option<GuildIntent> {
        let rooms = serde_json::json!({"discord": {"accountId": "herald", "submissions": "1", "fiction": "2"}});
        let guild = CreatorGuild { rooms: serde_json::from_value(rooms).unwrap(), ..CreatorGuild::default() };
        let event = Event {
            channel: "discord".into(),
            peer: Some(Peer { kind: PeerKind::Channel.into(), id: room.into() }),
            text: text.into(),
            attachments: file
                .map(|name| Attachment { name: name.into(), ..Attachment::default() })
                .into_iter()
                .collect(),
            ..Event::default()
        };
        claim(&guild, &event).map(|(_, message)| message.intent())
    }

    #[test]
    fn there_are_four_ways_to_submit() {
        for (text, file) in [
            ("", Some("Article.MD")),
            ("Here:\n```md\n---\ntitle: a\n---\nText\n```", None),
            ("```\n+++\ntitle = 'a'\n+++\nText\n```", None),
            ("제출합니다\n+++\ntitle = 'a'\n+++\n본문", None),
            ("새 글 리뷰 부탁드려요\n\n# 제목\n본문", None),
            ("Submitting this one", Some("message.txt")),
            ("@herald SUBMIT: {\"title\": \"a\"}", None),
        ] {
            assert_eq!(intent("1", text, file), Some(GuildIntent::Article), "{text}");
            assert_eq!(intent("2", text, file), Some(GuildIntent::Fiction), "{text}");
            assert_eq!(intent("3", text, file), None, "{text}");
        }
        assert_eq!(intent("1", "RESUBMIT: {}", None), Some(GuildIntent::Resubmission));
    }

    #[test]
    fn talk_about_submitting_is_not_a_submission() {
        for text in [
            "How do I submit an article?",
            "submit",
            "내일 제출할게요\n아직 쓰는 중입니다",
            "Do I write SUBMIT: first?",
            "Is this frontmatter right before I submit?\n```\n---\ntitle: a\n---\n```",
            "/new",
        ] {
            assert_eq!(intent("1", text, None), None, "{text}");
        }
    }
}
