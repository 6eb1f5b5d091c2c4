//! What the guild's checks found in a text: dead links, near-copies, and the edits of a small fix.

use guildhall_proto::tools::LinkState;
use guildhall_proto::workflow::{DoubtfulLink, Submission};

use crate::reader::t;
use crate::ui::*;

pub fn badges(submission: &Submission) -> Html {
    html![
        (!submission.near_copies.is_empty()).then(|| badge(Tone::Bad, t!("near-copy"))),
        submission.doubtful_links.iter().any(is_dead).then(|| badge(Tone::Bad, t!("dead-link"))),
        submission.small_fix.is_some().then(|| badge(Tone::Plain, t!("small-fix"))),
    ]
}

pub fn view(submission: &Submission) -> Html {
    let copies = submission.near_copies.iter().map(|copy| {
        let source = link(&href("/guild/submission", &[("id", &copy.submission_id)]), &copy.submission_id);
        let share = aside(t!("shared-wording", percent = copy.percent));
        html![badge(Tone::Bad, t!("near-copy")), " ", source, " · ", &copy.author, share]
    });
    let links = submission.doubtful_links.iter().map(|it| {
        let mark =
            if is_dead(it) { badge(Tone::Bad, t!("dead-link")) } else { badge(Tone::Warn, t!("unchecked-link")) };
        let status = (it.status > 0).then(|| html![" · HTTP ", count(it.status)]);
        html![mark, " ", code(&it.url), aside(html![t!("line-number", number = it.line), status])]
    });
    let further = submission.manuscript.as_ref().map(|text| text.further_links).filter(|&further| further > 0);
    let further = further.map(|further| html![t!("further-links", count = further)]);
    let pending = submission.checking_links.then(|| html![t!("checking-links")]);
    let fix = submission.small_fix.as_ref().map(|fix| {
        let edits = fix.edits.iter().map(|edit| {
            html![aside(t!("line-number", number = edit.line)), diff(&format!("-{}\n+{}", edit.before, edit.after))]
        });
        card(html![t!("small-fix"), " ", code(&fix.reviewed)], list(edits))
    });
    html![fix, card(t!("links-and-copies"), list(copies.chain(links).chain(further).chain(pending)))]
}

fn is_dead(link: &DoubtfulLink) -> bool {
    link.state() == LinkState::Broken
}
