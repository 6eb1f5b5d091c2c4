//! Forms.

use askama::Template;

use super::{Html, Phrase, element};
use crate::reader::t;

#[derive(Default)]
struct Field {
    /// An input's type, or `textarea` or `select`.
    kind: &'static str,
    name: &'static str,
    label: &'static str,
    value: String,
    /// Each with its value, its text, and whether it is chosen.
    options: Vec<(String, String, bool)>,
}

struct Button {
    label: &'static str,
    choice: &'static str,
    class: &'static str,
}

#[derive(Template)]
#[template(path = "form.html")]
pub struct FormView {
    method: &'static str,
    action: &'static str,
    fields: Vec<Field>,
    buttons: Vec<Button>,
}

/// A form that changes something.
pub fn form(action: &'static str) -> FormView {
    FormView { method: "post", action, fields: Vec::new(), buttons: Vec::new() }
}

/// A form that only asks.
pub fn search(action: &'static str) -> FormView {
    FormView { method: "get", ..form(action) }
}

impl FormView {
    fn field(mut self, kind: &'static str, name: &'static str, label: Phrase, value: &str) -> Self {
        self.fields.push(Field { kind, name, label: t(label), value: value.to_owned(), options: Vec::new() });
        self
    }

    pub fn hidden(self, name: &'static str, value: &str) -> Self {
        self.field("hidden", name, "", value)
    }

    pub fn text(self, name: &'static str, label: Phrase, value: &str) -> Self {
        self.field("text", name, label, value)
    }

    pub fn secret(self, name: &'static str, label: Phrase) -> Self {
        self.field("password", name, label, "")
    }

    pub fn area(self, name: &'static str, label: Phrase, value: &str) -> Self {
        self.field("textarea", name, label, value)
    }

    pub fn check(self, name: &'static str, label: Phrase, checked: bool) -> Self {
        self.field("checkbox", name, label, if checked { "on" } else { "" })
    }

    /// Each option is its value and its text.
    pub fn select(mut self, name: &'static str, label: Phrase, options: &[(&str, &str)], chosen: &str) -> Self {
        let options = options.iter().map(|&(value, text)| (value.to_owned(), text.to_owned(), value == chosen));
        self.fields.push(Field {
            kind: "select",
            name,
            label: t(label),
            options: options.collect(),
            ..Field::default()
        });
        self
    }

    /// A choice of one name, or of any.
    pub fn filter(self, name: &'static str, label: Phrase, names: &[&str], chosen: &str) -> Self {
        let options: Vec<_> = [("", t("Any"))].into_iter().chain(names.iter().map(|&name| (name, name))).collect();
        self.select(name, label, &options, chosen)
    }

    pub fn submit(self, label: Phrase) -> Html {
        self.buttons(&[(label, "", "primary")])
    }

    /// Each button is its label, what it sends as `choice`, and its class.
    pub fn buttons(mut self, buttons: &[(Phrase, &'static str, &'static str)]) -> Html {
        self.buttons =
            buttons.iter().map(|&(label, choice, class)| Button { label: t(label), choice, class }).collect();
        Html::of(&self)
    }
}

#[derive(Template)]
#[template(path = "composer.html")]
struct Composer<'a> {
    agent: &'a str,
    message: &'a str,
    attach: &'a str,
    send: &'a str,
    too_large: &'a str,
    cut: &'a str,
}

/// Where a chat message is written, and its answer arrives.
pub fn composer(agent: &str) -> Html {
    let composer = Composer {
        agent,
        message: t("Message"),
        attach: t("Attach files"),
        send: t("Send"),
        too_large: t("The files are over the limit of 20 MiB together. Send fewer, or smaller ones."),
        cut: t("The connection was lost. The agent goes on; reload to see its answer."),
    };
    element("div", "compose", Html::of(&composer))
}
