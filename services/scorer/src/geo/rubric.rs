//! Points and bands as data, and a team's overrides of them.

use std::path::{Path, PathBuf};

use guildhall_config::{Home, parse_json5, read_text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

mod check;

/// What each category is worth. Any rubric that can be obtained has been checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rubric {
    pub(super) citations: PerItem,
    /// The team's own sites: links to them are not outside sources.
    pub(super) own_hosts: Vec<String>,
    pub(super) structure: Structure,
    pub(super) length: Length,
    pub(super) tables: PerItem,
    pub(super) statistics: PerItem,
    pub(super) schema: Schema,
    /// By age in days.
    pub(super) freshness: Vec<UpTo>,
    pub(super) readability: Readability,
    pub(super) stuffing: Stuffing,
    pub(super) padding: Padding,
    pub(super) grades: Vec<Grade>,
    pub(super) verdicts: Verdicts,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PerItem {
    pub each: u8,
    pub max: u8,
}

/// Points for reaching a count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct AtLeast {
    pub at_least: u32,
    pub points: u8,
}

/// Points for staying within a limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct UpTo {
    pub up_to: u32,
    pub points: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Structure {
    pub h2: PerItem,
    pub h3: PerItem,
    pub list_items: Vec<AtLeast>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Length {
    pub words: Vec<AtLeast>,
    /// English words to one space-separated Korean word.
    pub korean_word: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Schema {
    pub frontmatter: u8,
    pub date: u8,
    pub creator: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Readability {
    /// By the characters in the mean Korean sentence.
    pub sentence: Vec<UpTo>,
    /// Points beyond the last band.
    pub longer: u8,
    pub english_scale: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Stuffing {
    pub penalty: u8,
    pub percent: f64,
    /// How many times that share, and those uses, a word of the article's subject may have.
    pub topic_allowance: f64,
    pub min_uses: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Padding {
    /// The share of the words that may be repeats and still count.
    pub repeat_percent: f64,
    /// An article with fewer words that count stays under the pass mark.
    pub min_words: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Grade {
    pub at_least: u8,
    pub grade: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Verdicts {
    pub review: u8,
    pub fast_track: u8,
}

impl Default for Rubric {
    fn default() -> Self {
        let at_least = |(at_least, points)| AtLeast { at_least, points };
        let up_to = |(up_to, points)| UpTo { up_to, points };
        let grades = [(0, "F"), (50, "D"), (60, "C"), (70, "B"), (80, "B+"), (90, "A"), (95, "A+")];
        Self {
            citations: PerItem { each: 5, max: 25 },
            own_hosts: Vec::new(),
            structure: Structure {
                h2: PerItem { each: 3, max: 12 },
                h3: PerItem { each: 1, max: 4 },
                list_items: [(1, 1), (2, 2), (3, 4)].map(at_least).into(),
            },
            length: Length {
                words: [(1000, 4), (1500, 8), (2000, 12), (3000, 15)].map(at_least).into(),
                korean_word: 1.27,
            },
            tables: PerItem { each: 5, max: 10 },
            statistics: PerItem { each: 2, max: 10 },
            schema: Schema { frontmatter: 4, date: 3, creator: 3 },
            freshness: [(30, 5), (180, 3), (365, 1)].map(up_to).into(),
            readability: Readability {
                sentence: [(60, 5), (80, 4), (100, 3), (130, 2)].map(up_to).into(),
                longer: 1,
                english_scale: 1.9,
            },
            stuffing: Stuffing { penalty: 10, percent: 3.0, topic_allowance: 2.0, min_uses: 10 },
            padding: Padding { repeat_percent: 15.0, min_words: 150 },
            grades: grades.map(|(at_least, grade)| Grade { at_least, grade: grade.into() }).into(),
            verdicts: Verdicts { review: 70, fast_track: 90 },
        }
    }
}

/// Why a rubric file cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("the rubric {} can't be used: {cause}", path.display())]
pub struct RubricError {
    pub path: PathBuf,
    pub cause: String,
}

impl Rubric {
    /// The rubric of a home: its `rubric.json5` if it has one, else the standard one.
    pub fn of_home(home: &Home) -> Result<Self, RubricError> {
        let path = home.root().join("rubric.json5");
        if path.exists() { Self::load(&path) } else { Ok(Self::default()) }
    }

    /// The standard rubric with the overrides in a JSON5 file.
    pub fn load(path: &Path) -> Result<Self, RubricError> {
        let overrides = read_text(path).map_err(|error| error.message);
        overrides.and_then(|text| Self::with_overrides(&text)).map_err(|cause| RubricError { path: path.into(), cause })
    }

    /// The lowest total that is not rejected.
    pub fn pass_mark(&self) -> i32 {
        self.verdicts.review.into()
    }

    pub(super) fn with_overrides(json5: &str) -> Result<Self, String> {
        let overrides = parse_json5(json5).map_err(|error| error.to_string())?;
        let mut merged = serde_json::to_value(Self::default()).map_err(|error| error.to_string())?;
        match overrides {
            Value::Object(_) => merge(&mut merged, overrides),
            _ => return Err("it must be an object, such as { verdicts: { review: 75 } }".into()),
        }
        let rubric: Self = serde_path_to_error::deserialize(merged).map_err(|error| error.to_string())?;
        check::check(&rubric)?;
        Ok(rubric)
    }
}

/// Objects merge key by key; anything else, a list of bands included, is replaced whole.
fn merge(base: &mut Value, overrides: Value) {
    match (base, overrides) {
        (Value::Object(base), Value::Object(overrides)) => {
            for (key, value) in overrides {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, value) => *base = value,
    }
}

impl PerItem {
    pub fn points(self, count: usize) -> u8 {
        u8::try_from(count.saturating_mul(self.each.into())).unwrap_or(u8::MAX).min(self.max)
    }

    /// How many more items earn the maximum.
    pub fn missing(self, count: usize) -> usize {
        usize::from(self.max.div_ceil(self.each.max(1))).saturating_sub(count)
    }
}

impl AtLeast {
    pub fn points(bands: &[Self], count: usize) -> u8 {
        bands.iter().rfind(|band| count >= band.at_least as usize).map_or(0, |band| band.points)
    }

    pub fn max(bands: &[Self]) -> u8 {
        bands.last().map_or(0, |band| band.points)
    }
}

impl UpTo {
    pub fn max(bands: &[Self]) -> u8 {
        bands.first().map_or(0, |band| band.points)
    }
}

impl Structure {
    pub fn max(&self) -> u8 {
        self.h2.max.saturating_add(self.h3.max).saturating_add(AtLeast::max(&self.list_items))
    }
}

impl Schema {
    pub fn max(self) -> u8 {
        self.frontmatter.saturating_add(self.date).saturating_add(self.creator)
    }
}
