//! An article's score, and the box that scores a draft.

use axum::Form;
use guildhall_proto::scorer::{ScoreRequest, ScoreResponse};

use super::guild;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

pub async fn page() -> Page {
    framed("", Html::default())
}

pub async fn draft(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let text = fields.exact("text");
    let score = ask(visit.clients.scorer().score(ScoreRequest { text: text.clone(), today: String::new() })).await?;
    Ok(framed(&text, beside(&text, view(&score))))
}

fn framed(text: &str, scored: Html) -> Page {
    let draft = form("/guild/score")
        .area("text", "Paste an article, as Markdown with its frontmatter", text)
        .submit("Score it");
    Page::new("Guild", html![guild::sections("/guild/score"), panel(draft), scored])
}

/// An article, with what is said of it at its side.
pub fn beside(text: &str, side: Html) -> Html {
    group("columns reading", html![group("stack", side), panel(article(text))])
}

pub fn view(score: &ScoreResponse) -> Html {
    let total =
        html![count(score.total), aside(format!("/ 100 · {} · {} {}", score.grade, t("Pass mark"), score.pass_mark))];
    let categories = score.categories.iter().map(|category| {
        let points =
            meter(category.score.into(), category.max.into(), format!("{} / {}", category.score, category.max));
        html![group("spread", html![strong(t(&category.name)), points]), aside(ticked(&category.evidence))]
    });
    let advice = score.advice.iter().map(|advice| {
        let gain = (advice.gain > 0).then(|| element("span", "badge good", format!("+{}", advice.gain)));
        let line = (advice.line > 0).then(|| aside(format!("{} {}", t("Line"), advice.line)));
        html![gain, " ", ticked(&advice.text), line]
    });
    let title = html![t("Score"), badge(&score.verdict.replace('_', " "))];
    html![titled(title, html![group("figure", total), list(categories)]), card("Advice", list(advice))]
}
