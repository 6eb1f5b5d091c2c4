//! What the checks found in a text, in words. Its author, its reviewers and its approver all read the same.

use guildhall_proto::tools::LinkState;
use guildhall_proto::workflow::{DoubtfulLink, NearCopy, SmallFix, Submission, TextEdit};
use guildhall_text::{Language, truncate};

use crate::rules::submission::SubmissionExt;
use crate::wording::{Phrase, Say, Wording};

/// Of each kind. `guildhall guild status --json` and the console list them all.
pub const LINKS_SHOWN: usize = 10;
const URL_CHARS: usize = 150;

/// Nothing, if there is nothing to say.
pub fn words(subject: &Submission, wording: &Wording, language: Language) -> Option<String> {
    let say = |phrase: Phrase| wording.render(language, phrase);
    let list = |heading: Say, links: Vec<&DoubtfulLink>, unnamed: usize| {
        let (count, named) = (links.len() + unnamed, links.len().min(LINKS_SHOWN));
        let more = (count > named).then(|| Say::AndMore.with("count", count - named));
        let lines = links.into_iter().take(named).map(link).chain(more).map(|it| format!("- {}", say(it)));
        let lines = lines.collect::<Vec<_>>().join("\n");
        (count > 0).then(|| say(heading.with("count", count).with_markup("links", lines)))
    };
    let small_fix = |fix: &SmallFix| {
        let edits = fix.edits.iter().map(|it| format!("- {}", say(edit(it)))).collect::<Vec<_>>().join("\n");
        say(Say::SmallFix
            .with("reviewed", &fix.reviewed)
            .with("characters", fix.characters)
            .with_markup("edits", edits))
    };
    let (dead, unchecked) = subject.doubtful_links.iter().partition(|it| it.state() == LinkState::Broken);
    let sections: Vec<String> = (subject.near_copies.iter().map(|it| say(copy(it))))
        .chain(list(Say::DeadLinks, dead, 0))
        .chain(list(Say::UncheckedLinks, unchecked, subject.text().further_links as usize))
        .chain(subject.small_fix.as_ref().map(small_fix))
        .collect();
    (!sections.is_empty()).then(|| sections.join("\n"))
}

/// `text`, and under it what was found.
pub fn under(text: String, subject: &Submission, wording: &Wording, language: Language) -> String {
    [text].into_iter().chain(words(subject, wording, language)).collect::<Vec<_>>().join("\n")
}

pub fn copy(copy: &NearCopy) -> Phrase {
    Say::NearCopy.with("percent", copy.percent).with("id", &copy.submission_id).with("author", &copy.author)
}

pub fn link(link: &DoubtfulLink) -> Phrase {
    let phrase = Say::DoubtfulLink.with("line", link.line).with("url", as_code(&truncate(&link.url, URL_CHARS)));
    match (link.status, link.state()) {
        (0, LinkState::Broken) => phrase.with_phrase("cause", Say::NoSuchSite),
        (0, LinkState::Refused) => phrase.with_phrase("cause", Say::PrivateAddress),
        (0, _) => phrase.with_phrase("cause", Say::NoAnswer),
        (status, _) => phrase.with("cause", format!("HTTP {status}")),
    }
}

fn edit(edit: &TextEdit) -> Phrase {
    Say::Edit.with("line", edit.line).with("before", as_code(&edit.before)).with("after", as_code(&edit.after))
}

/// So that no platform follows it as a link, or reads its marks as formatting.
fn as_code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}
