//! Following a piece of advice gains exactly what it promises.

use proptest::prelude::*;

use super::*;
use crate::geo::Advice;

/// An article as the choices that a writer makes.
#[derive(Clone, Debug)]
struct Draft {
    korean: bool,
    frontmatter: bool,
    creator: bool,
    date: Option<&'static str>,
    updated: bool,
    words: usize,
    sentences: usize,
    stuffed: usize,
    sources: usize,
    figures: usize,
    h2: usize,
    h3: usize,
    items: usize,
    tables: usize,
}

impl Draft {
    /// Headings, items, cells and figures take the place of running words, as when a writer reshapes a text.
    fn text(&self) -> String {
        let mut supply = words(self.korean, 0..self.words + 160).into_iter();
        let mut word = || supply.next().unwrap();
        let mut text = String::new();
        if self.frontmatter {
            text += "---\ntitle: x\n";
            text.extend(self.date.map(|date| format!("date: {date}\n")));
            text.extend(self.updated.then(|| format!("updated: {TODAY}\n")));
            text.extend(self.creator.then_some("creator: y\n"));
            text += "---\n";
        }
        for (mark, count) in [("##", self.h2), ("###", self.h3), ("-", self.items)] {
            text.extend((0..count).map(|n| format!("{mark} {}{n}\n\n![](figure.png)\n\n", word())));
        }
        text.extend((0..self.tables).map(|n| format!("| {} |\n|---|\n| {}{n} |\n\n", word(), word())));
        let mut running: Vec<String> = supply.collect();
        let spare = running.len() - 1;
        for (n, word) in running.iter_mut().enumerate() {
            if n < self.sources {
                *word = format!("[{word}](https://a.org/{n})");
            } else if spare - n < self.figures {
                *word = format!("{}%{word}", spare - n + 1);
            } else if n >= 10 && n % 5 > 2 && (n - 10) / 5 * 2 + n % 5 - 3 < self.stuffed {
                *word = if self.korean { "검색엔진의" } else { "honey" }.into();
            }
        }
        let (count, sentences) = (running.len(), self.sentences);
        text.extend(
            (0..sentences).map(|n| running[n * count / sentences..(n + 1) * count / sentences].join(" ") + ". "),
        );
        text
    }

    /// Does what the advice says, knowing only its words.
    fn follow(&self, advice: &Advice) -> Self {
        let digits = advice.text.split(|c: char| !c.is_ascii_digit()).find(|run| !run.is_empty());
        let number = || digits.unwrap().parse::<usize>().unwrap();
        let says = |words| advice.text.contains(words);
        let mut next = self.clone();
        match advice.category {
            Category::Citations => next.sources += number(),
            Category::Structure if says("`###`") => next.h3 += number(),
            Category::Structure if says("`##`") => next.h2 += number(),
            Category::Structure => next.items += number(),
            Category::Length => next.words += number(),
            Category::Tables => next.tables += number(),
            Category::Statistics => next.figures += number(),
            Category::Readability => next.sentences += number(),
            Category::Stuffing => next.stuffed -= number(),
            Category::Freshness => next.updated = true,
            Category::Schema => {
                next.frontmatter = true;
                next.creator |= says("`creator`");
                next.date = says("`date: 2026-12-31`").then_some("2026-12-31").or(self.date);
            }
        }
        next
    }
}

prop_compose! {
    fn drafts()(
        (korean, frontmatter, creator) in any::<(bool, bool, bool)>(),
        date in prop::option::of(prop::sample::select(&["2026-12-30", "2026-08-01", "2026-02-01", "2019-01-01", "soon"][..])),
        (words, per_sentence, stuffed_percent) in (50..3200_usize, 5..60_usize, 0..8_usize),
        (sources, figures, h2, h3, items, tables) in (0..7_usize, 0..7_usize, 0..6_usize, 0..6_usize, 0..5_usize, 0..3_usize),
    ) -> Draft {
        let (sentences, stuffed) = (words.div_ceil(per_sentence), words * stuffed_percent / 100);
        Draft { korean, frontmatter, creator, date, updated: false, words, sentences, stuffed, sources, figures, h2, h3, items, tables }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(40))]

    #[test]
    fn following_advice_gains_what_it_says(draft in drafts()) {
        let text = draft.text();
        // A stuffed word makes repeated phrases, which have tests of their own.
        let rubric = Rubric::with_overrides("{ padding: { repeatPercent: 100 } }").unwrap();
        let scored = |text: &str| score(text, &rubric, TODAY).unwrap();
        let before = scored(&text);
        prop_assert!(before.advice.is_sorted_by(|a, b| a.gain >= b.gain));
        prop_assert_eq!(before.advice.is_empty(), before.total == 100);
        for advice in &before.advice {
            prop_assert!((1..=text.lines().count()).contains(&advice.line));
            prop_assert_eq!(advice.text.contains(crate::geo::text::is_hangul), draft.korean);
            let after = scored(&draft.follow(advice).text());
            // New words also move the mean sentence and each word's share, which have advice of their own.
            let moved = |category| {
                let of = |score: &Score| score.categories.iter().find(|it| it.category == category).unwrap().score;
                if category == advice.category { 0 } else { of(&after) - of(&before) }
            };
            let side_effects = moved(Category::Readability) + moved(Category::Stuffing);
            let sum: i32 = after.categories.iter().map(|category| category.score).sum();
            prop_assert_eq!((sum - side_effects).max(0) - before.total, advice.gain, "{:?}", advice);
        }
    }
}

#[test]
fn two_more_sources_are_ten_points() {
    let three = ENGLISH.replace("(https://www.rfc-editor.org", "(").replace("(https://redis.io", "(");
    let best = scored(&three).advice.remove(0);
    assert_eq!((best.gain, best.text.as_str()), (10, "Cite 2 more outside sources in the text, by link or footnote."));
    assert_eq!(scored(&format!("{three}\nSee https://a.org and https://b.org.")).total, scored(&three).total + 10);
}
