//! Schema and freshness. They are judged together because one `date` earns points in both.

use jiff::civil::Date;

use super::Judgement;
use crate::geo::article::Article;
use crate::geo::date::DateFault;
use crate::geo::frontmatter::{DateField, Fault, Frontmatter, MAX_FRONTMATTER_KIB};
use crate::geo::language::{Language, plural, say};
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
        let Self { today, language, .. } = self;
        let cause = match fault {
            Fault::Missing => say!(language, "no frontmatter", "프런트매터(frontmatter) 없음"),
            Fault::Unclosed => say!(
                language,
                "the frontmatter has no closing `---` line",
                "프런트매터(frontmatter)를 닫는 `---` 줄이 없음",
            ),
            Fault::TooLong => say!(
                language,
                "the frontmatter is over {MAX_FRONTMATTER_KIB} KiB",
                "프런트매터(frontmatter)가 {MAX_FRONTMATTER_KIB} KiB를 넘음",
            ),
            Fault::NoFields => say!(
                language,
                "the frontmatter has no `key: value` fields",
                "프런트매터(frontmatter)에 `키: 값` 항목이 없음",
            ),
            Fault::Syntax { cause, .. } => say!(
                language,
                "the frontmatter is not valid YAML ({cause})",
                "프런트매터(frontmatter)의 YAML 문법 오류 ({cause})",
            ),
        };
        let advice = say!(
            language,
            "Start the file with valid YAML between two `---` lines, with `date: {today}` and `creator`: {cause}.",
            "파일 맨 위의 두 `---` 줄 사이에 `date: {today}`와 `creator`를 올바른 YAML로 적으세요: {cause}.",
        );
        let line = if let Fault::Syntax { line, .. } = fault { *line } else { 1 };
        let (max, freshness_max) = (self.rubric.schema.max(), UpTo::max(&self.rubric.freshness));
        (
            Judgement::new(Category::Schema, 0, max, cause).advise(max + freshness_max, line, advice),
            self.freshness(0, say!(language, "no date", "날짜 없음")),
        )
    }

    fn fields(&self, fields: &Frontmatter) -> (Judgement, Judgement) {
        let Self { today, language, .. } = self;
        let rule = self.rubric.schema;
        let dates = [&fields.date, &fields.updated];
        let (fresh_points, fresh_evidence, fresh_line) = (dates.into_iter().flatten())
            .map(|field| self.age(field))
            .max_by_key(|(points, ..)| *points)
            .unwrap_or_else(|| (0, say!(language, "no date", "날짜 없음"), 1));
        let fresh_gain = UpTo::max(&self.rubric.freshness) - fresh_points;
        let mut freshness = self.freshness(fresh_points, fresh_evidence);

        let date_fault = match &fields.date {
            Some(field) => self.unreadable(field).map(|cause| (cause, field.line)),
            None => Some((say!(language, "no `date`", "`date` 없음"), 1)),
        };
        let date_points = if date_fault.is_none() { rule.date } else { 0 };
        let creator_points = if fields.has_creator { rule.creator } else { 0 };
        let date = date_fault.as_ref().map_or("`date`", |(cause, _)| cause);
        let creator = match fields.has_creator {
            true => "`creator`".to_owned(),
            false => say!(language, "no `creator`", "`creator` 없음"),
        };
        let evidence = say!(language, "frontmatter, {date}, {creator}", "프런트매터, {date}, {creator}");
        let points = rule.frontmatter + date_points + creator_points;
        let mut schema = Judgement::new(Category::Schema, points, rule.max(), evidence).advise(
            rule.creator - creator_points,
            1,
            say!(
                language,
                "Name the writer in the frontmatter, as `creator`.",
                "프런트매터의 `creator`에 글쓴이를 적으세요.",
            ),
        );

        if let Some((cause, line)) = date_fault {
            let advice = say!(
                language,
                "Set `date: {today}` in the frontmatter: {cause}.",
                "프런트매터에 `date: {today}`를 적으세요: {cause}.",
            );
            schema = schema.advise(rule.date + fresh_gain, line, advice);
        } else {
            let advice = say!(
                language,
                "Bring the facts up to date, then set `updated: {today}` in the frontmatter.",
                "내용을 최신으로 고친 뒤 프런트매터에 `updated: {today}`를 적으세요.",
            );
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
        let s = plural(days as usize);
        let evidence = match age < 0 {
            true => say!(self.language, "{day}, {days} day{s} in the future", "{day}, {days}일 뒤의 날짜"),
            false => say!(self.language, "{day}, {days} day{s} old", "{day}, {days}일 전"),
        };
        (band.map_or(0, |band| band.points), evidence, field.line)
    }

    fn unreadable(&self, DateField { written, day, .. }: &DateField) -> Option<String> {
        Some(match day.err()? {
            DateFault::Ambiguous => say!(
                self.language,
                "\"{written}\" is ambiguous, as either number could be the month",
                "\"{written}\"은(는) 월과 일의 순서가 모호함",
            ),
            DateFault::NotADate => say!(
                self.language,
                "\"{written}\" is not a real date with a four-digit year",
                "\"{written}\"은(는) 네 자리 연도가 있는 실제 날짜가 아님",
            ),
        })
    }

    fn freshness(&self, points: u8, evidence: String) -> Judgement {
        Judgement::new(Category::Freshness, points, UpTo::max(&self.rubric.freshness), evidence)
    }
}
