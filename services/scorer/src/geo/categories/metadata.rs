//! Schema and freshness. They are judged together because one `date` earns points in both.

use guildhall_text::{Language, say};
use jiff::civil::Date;

use super::Judgement;
use crate::geo::article::Article;
use crate::geo::date::DateFault;
use crate::geo::frontmatter::{DateField, Fault, Frontmatter, MAX_FRONTMATTER_KIB, Syntax};
use crate::geo::rubric::{Rubric, UpTo};
use crate::geo::score::Category;

pub fn judge(article: &Article, rubric: &Rubric, today: Date) -> (Judgement, Judgement) {
    let judge = Judge { rubric, today, language: article.language };
    match &article.frontmatter {
        Ok(fields) => judge.fields(fields),
        Err(fault) => judge.fault(fault),
    }
}

struct Judge<'a> {
    rubric: &'a Rubric,
    today: Date,
    language: Language,
}

impl Judge<'_> {
    fn fault(&self, fault: &Fault) -> (Judgement, Judgement) {
        let Self { today, language, .. } = *self;
        let cause = match fault {
            Fault::Missing => say!(language, "frontmatter-missing"),
            Fault::Unclosed(syntax) => say!(language, "frontmatter-unclosed", fence = syntax.fence()),
            Fault::TooLong => say!(language, "frontmatter-too-long", kib = MAX_FRONTMATTER_KIB),
            Fault::NoFields => say!(language, "frontmatter-no-fields"),
            Fault::Invalid { syntax, cause, .. } => {
                say!(language, "frontmatter-syntax", syntax = syntax.name(), cause = cause)
            }
        };
        let syntax = match fault {
            Fault::Unclosed(syntax) | Fault::Invalid { syntax, .. } => *syntax,
            Fault::Missing | Fault::TooLong | Fault::NoFields => Syntax::Yaml,
        };
        let (field, fence, syntax) = (syntax.field("date", today), syntax.fence(), syntax.name());
        let advice = || {
            say!(language, "schema-advice-frontmatter", syntax = syntax, fence = fence, field = field, cause = cause)
        };
        let line = if let Fault::Invalid { line, .. } = fault { *line } else { 1 };
        let (max, freshness_max) = (self.rubric.schema.max(), UpTo::max(&self.rubric.freshness));
        (
            Judgement::new(Category::Schema, 0, max, cause.clone()).advise(max + freshness_max, line, advice),
            self.freshness(0, say!(language, "freshness-no-date")),
        )
    }

    fn fields(&self, fields: &Frontmatter) -> (Judgement, Judgement) {
        let Self { today, language, .. } = *self;
        let rule = self.rubric.schema;
        let dates = [&fields.date, &fields.updated];
        let (fresh_points, fresh_evidence, fresh_line) = (dates.into_iter().flatten())
            .map(|field| self.age(field))
            .max_by_key(|(points, ..)| *points)
            .unwrap_or_else(|| (0, say!(language, "freshness-no-date"), 1));
        let fresh_gain = UpTo::max(&self.rubric.freshness) - fresh_points;
        let mut freshness = self.freshness(fresh_points, fresh_evidence);

        let date_fault = match &fields.date {
            Some(field) => self.unreadable(field).map(|cause| (cause, field.line)),
            None => Some((say!(language, "schema-no-date"), 1)),
        };
        let date_points = if date_fault.is_none() { rule.date } else { 0 };
        let creator_points = if fields.has_creator { rule.creator } else { 0 };
        let date = date_fault.as_ref().map_or("`date`", |(cause, _)| cause);
        let creator = match fields.has_creator {
            true => "`creator`".to_owned(),
            false => say!(language, "schema-no-creator"),
        };
        let evidence = say!(language, "schema-evidence", date = date, creator = creator);
        let points = rule.frontmatter + date_points + creator_points;
        let mut schema = Judgement::new(Category::Schema, points, rule.max(), evidence).advise(
            rule.creator - creator_points,
            1,
            || say!(language, "schema-advice-creator"),
        );

        if let Some((cause, line)) = date_fault {
            let advice =
                || say!(language, "schema-advice-date", field = fields.syntax.field("date", today), cause = cause);
            schema = schema.advise(rule.date + fresh_gain, line, advice);
        } else {
            let advice = || say!(language, "freshness-advice", field = fields.syntax.field("updated", today));
            freshness = freshness.advise(fresh_gain, fresh_line, advice);
        }
        (schema, freshness)
    }

    /// The points, evidence and line of one date.
    fn age(&self, field: &DateField) -> (u8, String, usize) {
        let Ok(day) = field.day else {
            return (0, self.unreadable(field).unwrap_or_default(), field.line);
        };
        let age = self.today.duration_since(day).as_hours() / 24;
        let days = age.unsigned_abs();
        // A day just ahead is a planned publication. One further off must not stay fresh for years.
        let reach = if age < 0 { 1 } else { usize::MAX };
        let band = self.rubric.freshness.iter().take(reach).find(|band| days <= band.up_to.into());
        let evidence = match age < 0 {
            true => say!(self.language, "freshness-future", day = day.to_string(), days = days),
            false => say!(self.language, "freshness-age", day = day.to_string(), days = days),
        };
        (band.map_or(0, |band| band.points), evidence, field.line)
    }

    fn unreadable(&self, DateField { written, day, .. }: &DateField) -> Option<String> {
        Some(match day.err()? {
            DateFault::Ambiguous => say!(self.language, "date-ambiguous", written = written),
            DateFault::NotADate => say!(self.language, "date-unreal", written = written),
        })
    }

    fn freshness(&self, points: u8, evidence: String) -> Judgement {
        Judgement::new(Category::Freshness, points, UpTo::max(&self.rubric.freshness), evidence)
    }
}
