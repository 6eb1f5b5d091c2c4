//! The parts that pages are made of. Text becomes [`Html`] only by being escaped, and only this module writes markup.

mod badge;
mod chart;
pub mod chat;
mod form;
mod format;
mod markdown;
mod page;
mod parts;
mod verbatim;

use std::fmt;

use askama::Template;
use tonic::Status;

pub use self::badge::{badge, state, state_named};
pub use self::chart::{Bar, chart, meter};
pub use self::form::{FormView, form, search, sheet};
pub use self::format::{count, dollars, href, time};
pub use self::markdown::{article, markdown};
pub use self::page::{Live, Page, Problem, SAVED, Shown};
pub use self::parts::*;
pub use self::verbatim::{diff, exact, indented, json};

#[derive(Default, Clone)]
pub struct Html(String);

impl Html {
    fn of(template: &impl Template) -> Self {
        // Writing to a string can't fail.
        Self(template.render().unwrap_or_default())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }
}

impl askama::filters::HtmlSafe for Html {}

impl fmt::Display for Html {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Template)]
#[template(ext = "html", source = "{{ text }}")]
struct Escaped<'a> {
    text: &'a str,
}

impl From<&str> for Html {
    fn from(text: &str) -> Self {
        Self::of(&Escaped { text })
    }
}

impl From<&String> for Html {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Html {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Option<Html>> for Html {
    fn from(part: Option<Html>) -> Self {
        part.unwrap_or_default()
    }
}

/// A part whose service failed shows the error, and the rest of the page is still shown.
impl From<Part> for Html {
    fn from(part: Part) -> Self {
        part.unwrap_or_else(|status| notice(Tone::Bad, ticked(status.message())))
    }
}

/// A part of a page that needs a service.
pub type Part = Result<Html, Status>;

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

/// Parts and text, one after another.
macro_rules! html {
    ($($part:expr),* $(,)?) => { [$($crate::ui::Html::from($part)),*].into_iter().collect::<$crate::ui::Html>() };
}

/// A table's row.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { [$($crate::ui::Html::from($cell)),*] };
}

pub(crate) use {html, row};
