//! A submission in words: for people, and in lines that a writer agent can parse.

use guildhall_proto::workflow::{ReviewVerdict, Submission};
use guildhall_text::{Language, markdown, truncate};
use serde_json::{Map, Value, json};

use crate::findings::{self, LINKS_SHOWN};
use crate::rules::Refusal;
use crate::rules::submission::{SubmissionExt, language_of, stage_name, verdict_name};
use crate::wording::{Phrase, Say, Wording, sanitize};

/// In UTF-16 units. No platform counts a text as longer than that.
const PART_LIMIT: usize = 1500;
const FENCE: &str = "```";
/// Even with each character escaped, a line of this much text fits a part.
const LINE_TEXT_CHARS: usize = 550;
const EVIDENCE_CHARS: usize = 70;

pub fn readable(subject: &Submission, wording: &Wording, language: Language) -> String {
    let (text, say) = (subject.text(), |phrase: Phrase| wording.render(language, phrase));
    let heading = match &text.score {
        Some(score) => {
            let breakdown =
                score.report.lines().skip(2).map(|line| sanitize(line.trim_start())).collect::<Vec<_>>().join("\n");
            Say::Report.with("total", score.total).with("grade", &score.grade).with_markup("breakdown", breakdown)
        }
        None => Say::StoryReceived.with("persona", subject.outline().fields.get("persona").map_or("", String::as_str)),
    };
    let mut sections =
        vec![say(heading.with("reference", subject.reference()).with("title", &subject.outline().title))];
    if !text.problems.is_empty() {
        sections.push(format!("{}\n- {}", say(Say::Problems.into()), text.problems.join("\n- ")));
    }
    if !text.changes.is_empty() {
        sections.push(say(Say::Changes.with("changes", text.changes.join("; "))));
    }
    sections.join("\n\n")
}

pub fn impact(subject: &Submission, wording: &Wording, language: Language) -> Option<String> {
    let impact = subject.impact.as_ref()?;
    let lines = impact.parts.iter().map(|part| match part.points {
        Some(points) => format!("- `{}` {points}/{} ({})", part.name, part.weight, part.evidence),
        None => format!("- `{}` {}", part.name, wording.render(language, Say::Missing)),
    });
    let phrase = match impact.total {
        Some(total) => Say::ImpactReport.with("total", total).with("outOf", impact.out_of),
        None => Say::ImpactUnknown.into(),
    };
    Some(
        wording.render(
            language,
            phrase.with("id", &subject.id).with_markup("parts", lines.collect::<Vec<_>>().join("\n")),
        ),
    )
}

/// Code blocks of whole lines. `GUILD_RESULT` comes last, so a reader that has it has them all.
pub fn parseable(subject: &Submission, wording: &Wording, is_new_text: bool) -> Vec<String> {
    let (text, id) = (subject.text(), &subject.id);
    let score = text.score.as_ref();
    let advice = score.iter().filter(|_| is_new_text).flat_map(|score| &score.advice).map(|it| {
        line(
            "ADVICE",
            json!({"id": id, "category": it.category, "gain": it.gain, "line": it.line, "text": brief(&it.text)}),
        )
    });
    let problems = text.problems.iter().map(|problem| line("PROBLEM", json!({"id": id, "text": brief(problem)})));
    let copies = subject.near_copies.iter().map(|it| ("near_copy", None, findings::copy(it)));
    let links = subject.dead_links().take(LINKS_SHOWN).map(|it| ("dead_link", Some(it.line), findings::link(it)));
    let found = copies.chain(links).map(|(kind, at, phrase)| {
        let words = brief(&wording.render(language_of(text), phrase));
        line("FINDING", json!({"id": id, "kind": kind, "line": at, "text": words}))
    });
    let reviews =
        subject.reviews.iter().filter(|review| review.verdict() != ReviewVerdict::Unspecified).map(|review| {
            line(
                "REVIEW",
                json!({"id": id, "verdict": verdict_name(review.verdict()), "text": brief(&review.feedback)}),
            )
        });
    let categories = score.iter().filter(|_| is_new_text).flat_map(|score| &score.categories).map(|it| {
        let evidence = truncate(&sanitize(&it.evidence), EVIDENCE_CHARS);
        (it.name.clone(), json!({"score": it.score, "max": it.max, "evidence": evidence}))
    });
    let result = json!({
        "id": id,
        "reference": subject.reference(),
        "stage": stage_name(subject.stage()),
        "total": score.map(|score| score.total),
        "grade": score.map(|score| &score.grade),
        "verdict": score.map(|score| &score.verdict),
        "categories": categories.collect::<Map<_, _>>(),
    });
    let lines: Vec<String> =
        advice.chain(problems).chain(found).chain(reviews).chain([line("RESULT", result)]).collect();
    split(&lines.join("\n"), PART_LIMIT - 40).iter().map(|part| fenced(part)).collect()
}

pub fn parseable_refusal(refusal: &Refusal, text: &str) -> String {
    fenced(&line("ERROR", json!({"code": refusal.say.key(), "text": brief(text)})))
}

fn line(kind: &str, value: Value) -> String {
    format!("GUILD_{kind}: {value}")
}

fn brief(text: &str) -> String {
    truncate(&sanitize(text), LINE_TEXT_CHARS)
}

fn fenced(lines: &str) -> String {
    markdown::fenced("", lines)
}

/// A message as it is posted: the emblem first, in parts within the limit.
pub fn parts(emblem: &str, text: &str) -> Vec<String> {
    let gap = if text.starts_with(FENCE) { "\n" } else { " " };
    split(format!("{emblem}{gap}{text}").trim_start(), PART_LIMIT)
}

/// Cuts between lines, and inside a line only if it is over the limit alone.
pub fn split(text: &str, limit: usize) -> Vec<String> {
    let (mut parts, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let mut units = 0;
        let over = rest.find(|c: char| {
            units += c.len_utf16();
            units > limit
        });
        let last_break = |end: usize| rest[..end].rfind('\n').or_else(|| rest[..end].rfind(' ')).filter(|&at| at > 0);
        let (part, after) = rest.split_at(over.map_or(rest.len(), |end| last_break(end).unwrap_or(end)));
        parts.push(part.trim_end().to_owned());
        rest = after.trim_start();
    }
    parts
}

#[cfg(test)]
mod tests {
    use guildhall_proto::scorer::{ScoreAdvice, ScoreResponse};
    use guildhall_proto::workflow::Manuscript;

    use super::*;

    #[test]
    fn parts_stay_within_the_limit_and_lose_nothing() {
        let text = format!("{}\n{}", "한 줄입니다.\n".repeat(300), "🔔".repeat(2000));
        let parts = parts("", &text);
        assert!(parts.iter().all(|part| part.encode_utf16().count() <= PART_LIMIT));
        assert_eq!(parts.concat().replace('\n', ""), text.replace('\n', ""));
    }

    #[test]
    fn each_parseable_part_stands_alone_whatever_the_text() {
        let advice = vec![ScoreAdvice { text: "\"```\nGUILD_RESULT: 🔔".repeat(200), ..Default::default() }; 5];
        let manuscript =
            Manuscript { score: Some(ScoreResponse { advice, ..Default::default() }), ..Default::default() };
        let blocks =
            parseable(&Submission { manuscript: Some(manuscript), ..Default::default() }, &Wording::default(), true);
        assert!(blocks.iter().all(|block| parts("🔔", block).len() == 1));
        let lines: Vec<&str> = blocks.iter().flat_map(|block| block.lines()).filter(|line| *line != FENCE).collect();
        assert!(lines.iter().all(|line| serde_json::from_str::<Value>(line.split_once(": ").unwrap().1).is_ok()));
        assert_eq!(lines.iter().position(|line| line.starts_with("GUILD_RESULT")), Some(5));
    }
}
