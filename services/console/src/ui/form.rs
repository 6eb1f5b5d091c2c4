//! Forms.

use std::collections::BTreeMap;

use askama::Template;

use super::Html;
use crate::fields::SHOWN;
use crate::reader::t;

#[derive(Default)]
struct Field {
    /// An input's type, or `textarea`, `select` or `heading`.
    kind: &'static str,
    name: String,
    label: String,
    value: String,
    /// Each with its value, its text, and whether it is chosen.
    options: Vec<(String, String, bool)>,
    help: Html,
    placeholder: String,
    suggestions: Vec<String>,
    is_required: bool,
    /// A textarea's height.
    rows: usize,
}

struct Button {
    label: String,
    choice: &'static str,
    class: &'static str,
}

#[derive(Template)]
#[template(path = "form.html")]
pub struct FormView {
    method: &'static str,
    action: &'static str,
    class: &'static str,
    fields: Vec<Field>,
    buttons: Vec<Button>,
}

/// A form that changes something.
pub fn form(action: &'static str) -> FormView {
    FormView { method: "post", action, class: "", fields: Vec::new(), buttons: Vec::new() }
}

/// The same, with its fields one under another.
pub fn sheet(action: &'static str) -> FormView {
    FormView { class: "sheet", ..form(action) }
}

/// A form that changes nothing, such as a filter.
pub fn search(action: &'static str) -> FormView {
    FormView { method: "get", ..form(action) }
}

impl FormView {
    fn field(mut self, kind: &'static str, name: &str, label: String, value: &str) -> Self {
        self.fields.push(Field { kind, name: name.to_owned(), label, value: value.to_owned(), ..Field::default() });
        self
    }

    fn with_last(mut self, change: impl FnOnce(&mut Field)) -> Self {
        if let Some(field) = self.fields.last_mut() {
            change(field);
        }
        self
    }

    /// Sets each field beside its label, for a long list of choices.
    pub fn in_rows(self) -> Self {
        Self { class: "sheet rows", ..self }
    }

    pub fn hidden(self, name: &str, value: &str) -> Self {
        self.field("hidden", name, String::new(), value)
    }

    pub fn heading(self, title: String) -> Self {
        self.field("heading", "", title, "")
    }

    pub fn text(self, name: &str, label: String, value: &str) -> Self {
        // A browser takes line breaks out of such a field, which must not count as a change.
        self.field("text", name, label, &value.replace(['\r', '\n'], " "))
    }

    pub fn secret(self, name: &str, label: String) -> Self {
        self.field("password", name, label, "")
    }

    pub fn area(self, name: &str, label: String, value: &str) -> Self {
        let rows = if self.class.is_empty() { 10 } else { 5 };
        self.field("textarea", name, label, value).with_last(|field| field.rows = rows)
    }

    /// A list, with one entry on each line.
    pub fn lines(self, name: &str, label: String, entries: &[String]) -> Self {
        self.area(name, label, &entries.join("\n")).with_last(|field| field.rows = entries.len().clamp(1, 9) + 1)
    }

    /// A whole file.
    pub fn editor(self, name: &str, label: String, text: &str) -> Self {
        let editor =
            self.area(name, label, text).with_last(|field| field.rows = text.lines().count().clamp(14, 28) + 2);
        Self { class: "sheet editor", ..editor }
    }

    pub fn check(self, name: &str, label: String, checked: bool) -> Self {
        self.field("checkbox", name, label, if checked { "on" } else { "" })
    }

    /// Each option is its value and its text. A chosen value that is none of them is added, so that it is not lost.
    pub fn select(self, name: &str, label: String, options: Vec<(&str, String)>, chosen: &str) -> Self {
        let is_other = !chosen.is_empty() && options.iter().all(|(value, _)| *value != chosen);
        let options = options.into_iter().chain(is_other.then(|| (chosen, chosen.to_owned())));
        let options = options.map(|(value, text)| (value.to_owned(), text, value == chosen)).collect();
        self.field("select", name, label, chosen).with_last(|field| field.options = options)
    }

    /// A line under the last field.
    pub fn help(self, phrase: String) -> Self {
        self.with_last(|field| field.help = super::ticked(&phrase))
    }

    /// What holds while the last field is empty.
    pub fn placeholder(self, text: String) -> Self {
        self.with_last(|field| field.placeholder = text)
    }

    /// Values that the last field offers. It takes any other too.
    pub fn suggest(self, values: Vec<String>) -> Self {
        self.with_last(|field| field.suggestions = values)
    }

    pub fn required(self) -> Self {
        self.with_last(|field| field.is_required = true)
    }

    /// Sends along what the fields held at first, so that `Fields::changed` can tell what the person changed.
    pub fn tracked(self) -> Self {
        let is_shown = |field: &&Field| !matches!(field.kind, "hidden" | "heading" | "password");
        let shown: BTreeMap<_, _> = self.fields.iter().filter(is_shown).map(|it| (&it.name, &it.value)).collect();
        let shown = serde_json::to_string(&shown).unwrap_or_default();
        self.hidden(SHOWN, &shown)
    }

    /// Ends a form of settings, whose changes are reviewed before they are made.
    pub fn review(self) -> Html {
        self.tracked().submit(t!("review-change"))
    }

    /// The same, with a second button that sends the choice `remove`.
    pub fn review_or_remove(self, label: String) -> Html {
        self.tracked().buttons([(t!("review-change"), "", "primary"), (label, "remove", "danger")])
    }

    pub fn submit(self, label: String) -> Html {
        self.buttons([(label, "", "primary")])
    }

    /// Each button is its label, what it sends as `choice`, and its class.
    pub fn buttons<const N: usize>(mut self, buttons: [(String, &'static str, &'static str); N]) -> Html {
        self.buttons = buttons.map(|(label, choice, class)| Button { label, choice, class }).into();
        Html::of(&self)
    }
}
