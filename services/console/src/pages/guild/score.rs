//! An article's score, and the box that scores a draft.

use axum::Form;
use guildhall_proto::scorer::{ScoreRequest, ScoreResponse};

use super::sections;
use crate::fields::Fields;
use crate::reader::{t, translate};
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn page() -> Page {
    framed("", Html::default())
}

pub async fn draft(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let text = fields.exact("text");
    let score = ask(visit.clients.scorer().score(ScoreRequest { text: text.clone(), today: String::new() })).await?;
    Ok(framed(&text, beside(&text, view(&score))))
}

fn framed(text: &str, scored: Html) -> Page {
    let draft = form("/guild/score").area("text", t!("draft-label"), text).submit(t!("score-it"));
    Page::new(t!("guild"), html![sections("/guild/score"), panel(draft), scored])
}

/// An article, with its score and reviews beside it.
pub fn beside(text: &str, side: Html) -> Html {
    group("columns reading", html![group("stack", side), panel(article(text))])
}

pub fn view(score: &ScoreResponse) -> Html {
    let total = html![count(score.total), aside(t!("score-scale", grade = score.grade, mark = score.pass_mark))];
    let categories = score.categories.iter().map(|category| {
        let points =
            meter(category.score.into(), category.max.into(), format!("{} / {}", category.score, category.max));
        html![
            group("spread", html![strong(translate("category", &category.name)), points]),
            aside(ticked(&category.evidence))
        ]
    });
    let advice = score.advice.iter().map(|advice| {
        let gain = (advice.gain > 0).then(|| badge(Tone::Good, format!("+{}", advice.gain)));
        let line = (advice.line > 0).then(|| aside(t!("line-number", number = advice.line)));
        html![gain, " ", ticked(&advice.text), line]
    });
    let title = html![t!("score"), state_named(&score.verdict)];
    html![card(title, html![group("figure", total), list(categories)]), card(t!("advice"), list(advice))]
}
