//! From what a writer sent to what is reviewed: the text, its images, its hash, and what is wrong with it.

use std::collections::BTreeMap;

use guildhall_config::guild::GuildSubmissions;
use guildhall_proto::common::Address;
use guildhall_proto::scorer::{ArticleOutline, ScoreResponse};
use guildhall_proto::workflow::{Manuscript, Submission, SubmittedFile};
use guildhall_text::truncate;
use sha2::{Digest, Sha256};

use crate::rules::Refusal;
use crate::rules::submission::{SubmissionExt, language_of, outline_of};
use crate::wording::{Phrase, Say, Wording};

pub const MAX_FILES: usize = 20;
pub const MAX_TEXT_BYTES: usize = 2 << 20;
pub const MAX_IMAGE_MIB: usize = 10;
/// As many as the tool service checks at a time.
const MAX_LINKS: usize = 200;
const MAX_LINK_BYTES: usize = 2000;
const MAX_FIELD_CHARS: usize = 200;
const MAX_CHANGES: usize = 20;
/// SVG is left out because it can carry a script.
const IMAGE_ENDINGS: [&str; 6] = [".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif"];
/// What a story may give in its message in place of a frontmatter.
pub const STORY_FIELDS: [&str; 6] = ["title", "persona", "genre", "series", "episode", "slug"];

#[derive(Default)]
pub struct Draft {
    pub text: String,
    pub files: Vec<SubmittedFile>,
    pub fiction: bool,
    pub header: BTreeMap<String, String>,
    pub changes: Vec<String>,
    pub replaces: Option<String>,
    pub thread: Option<Address>,
    pub parseable: bool,
    /// The text whose slug it keeps, unless its frontmatter names another.
    pub keeps_slug_of: Option<Manuscript>,
    /// Its published version, whose images are in the repository and need not come again.
    pub published: Option<Manuscript>,
}

/// Exactly what is published.
#[derive(Default)]
pub struct Content {
    pub text: String,
    pub images: BTreeMap<String, Vec<u8>>,
}

impl Draft {
    /// A new text keeps its submission's kind, and whatever images and header it does not bring again.
    pub fn inherit(&mut self, submission: &Submission, content: Content) {
        let earlier = submission.text();
        self.keeps_slug_of = (submission.was_published() || !submission.updates.is_empty()).then(|| earlier.clone());
        self.fiction = earlier.fiction;
        for (key, value) in &outline_of(earlier).fields {
            self.header.entry(key.clone()).or_insert_with(|| value.clone());
        }
        self.files.extend(content.images.into_iter().map(|(name, content)| SubmittedFile { name, content }));
    }

    /// Chat platforms keep a file's name and drop its folder. A new file comes before an inherited one.
    fn file(&self, path: &str) -> Option<&SubmittedFile> {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.files.iter().find(|file| file.name == path || file.name.eq_ignore_ascii_case(name))
    }
}

pub fn is_image(name: &str) -> bool {
    IMAGE_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

pub fn examine(
    draft: &Draft,
    mut score: ScoreResponse,
    rules: &GuildSubmissions,
    wording: &Wording,
) -> Result<(Manuscript, Content), Refusal> {
    if draft.text.trim().is_empty() {
        return Err(Say::NoText.into());
    }
    let mut outline = score.outline.take().unwrap_or_default();
    let mut problems = if draft.fiction { Vec::new() } else { frontmatter_problems(draft, &outline, rules) };
    let mut hash = Sha256::new_with_prefix(&draft.text);
    for key in STORY_FIELDS.into_iter().filter(|_| draft.fiction) {
        if let (None, Some(value)) = (outline.fields.get(key), draft.header.get(key)) {
            hash.update(format!("\0{key}\0{value}"));
            outline.fields.insert(key.into(), field_text(value));
        }
    }
    outline.title = outline.fields.get("title").map_or(outline.title.clone(), |title| field_text(title));
    if outline.title.is_empty() {
        problems.insert(0, Say::MissingField.with("field", "title"));
    }
    let has_same_slug = |earlier: &&Manuscript| {
        outline.fields.get("slug").is_none_or(|slug| outline_of(earlier).fields.get("slug") == Some(slug))
    };
    let kept_slug = draft.keeps_slug_of.as_ref().filter(has_same_slug).map(|earlier| earlier.slug.clone());
    let slug = kept_slug.or_else(|| slug(&outline, rules.max_slug_characters as usize)).unwrap_or_else(|| {
        problems.push(Say::BadSlug.with("limit", rules.max_slug_characters));
        String::new()
    });
    let images = images(draft, &outline, &mut problems);
    if images.values().map(Vec::len).sum::<usize>() > MAX_IMAGE_MIB << 20 {
        return Err(Say::TooMany.with("what", "images").with("limit", format!("{MAX_IMAGE_MIB} MiB")));
    }
    let mut hashes = kept_images(draft, &outline);
    hashes.extend(images.iter().map(|(path, bytes)| (path.clone(), Some(digest(bytes)))));
    for (path, image_hash) in &hashes {
        hash.update(format!("\0{path}\0{}", image_hash.as_deref().unwrap_or_default()));
    }
    let all_links = outline.links.len();
    outline.links.retain(|link| link.url.len() <= MAX_LINK_BYTES);
    outline.links.truncate(MAX_LINKS);
    let mut manuscript = Manuscript {
        hash: hex::encode(hash.finalize()),
        fiction: draft.fiction,
        further_links: (all_links - outline.links.len()) as u32,
        outline: Some(outline),
        score: (!draft.fiction).then_some(score),
        slug,
        images: hashes.keys().cloned().collect(),
        image_hashes: hashes.into_iter().filter_map(|(path, hash)| Some((path, hash?))).collect(),
        problems: Vec::new(),
        changes: draft.changes.iter().take(MAX_CHANGES).map(|change| field_text(change)).collect(),
    };
    manuscript.problems =
        problems.into_iter().map(|problem| wording.render(language_of(&manuscript), problem)).collect();
    manuscript.problems.dedup();
    Ok((manuscript, Content { text: draft.text.clone(), images }))
}

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn field_text(text: &str) -> String {
    truncate(&text.trim().replace(char::is_control, ""), MAX_FIELD_CHARS)
}

fn frontmatter_problems(draft: &Draft, outline: &ArticleOutline, rules: &GuildSubmissions) -> Vec<Phrase> {
    let field = |key: &str| outline.fields.get(&key.to_lowercase());
    let missing_fields = rules.required_fields.iter().filter(|key| field(key).is_none());
    let missing_files = rules.required_attachments.iter().filter(|name| draft.file(name).is_none());
    let is_known =
        |category: &String| rules.categories.iter().any(|known| known.to_lowercase() == category.to_lowercase());
    let has_bad_category =
        !rules.categories.is_empty() && field("category").is_some_and(|category| !is_known(category));
    let excerpt = field("excerpt").map_or(0, |excerpt| excerpt.chars().count());
    let exceeded = |count: usize, limit: Option<usize>, say: Say| {
        limit.filter(|&limit| count > limit).map(|limit| say.with("limit", limit))
    };
    (missing_fields.map(|key| Say::MissingField.with("field", key)))
        .chain(missing_files.map(|name| Say::MissingAttachment.with("name", name)))
        .chain(has_bad_category.then(|| Say::BadCategory.with("categories", rules.categories.join(", "))))
        .chain(exceeded(outline.tags.len(), rules.tag_limit(), Say::TooManyTags))
        .chain(exceeded(excerpt, rules.excerpt_limit(), Say::LongExcerpt))
        .collect()
}

/// `None` if the frontmatter's slug is not valid. Empty if it has none, and none can be made from the title.
fn slug(outline: &ArticleOutline, limit: usize) -> Option<String> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    if let Some(slug) = outline.fields.get("slug") {
        return (slug.len() <= limit && slug.split('-').all(is_word)).then(|| slug.clone());
    }
    let name = format!("{} {}", outline.title, outline.fields.get("episode").map_or("", String::as_str)).to_lowercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let made = words.join("-");
    Some(if made.len() <= limit && words.iter().copied().all(is_word) { made } else { String::new() })
}

/// Each image that the text links by a relative address, with its path if that may be published. Those on the web, or
/// at the site's root, are not the guild's.
pub fn linked_images(outline: &ArticleOutline) -> impl Iterator<Item = (&String, Option<String>)> {
    let is_plain = |name: &str| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | ' '))
    };
    outline.images.iter().filter(|address| !address.starts_with('/') && !address.contains(':')).map(move |address| {
        let path = address.trim_start_matches("./").replace("%20", " ");
        (address, Some(path).filter(|path| is_image(path) && path.split('/').all(is_plain)))
    })
}

fn images(draft: &Draft, outline: &ArticleOutline, problems: &mut Vec<Phrase>) -> BTreeMap<String, Vec<u8>> {
    let is_on_site = |address| draft.published.as_ref().is_some_and(|it| outline_of(it).images.contains(address));
    let mut images = BTreeMap::new();
    for (address, path) in linked_images(outline) {
        match path.map(|path| (draft.file(&path), path)) {
            Some((Some(file), path)) => drop(images.insert(path, file.content.clone())),
            _ if is_on_site(address) => {}
            Some((None, _)) => problems.push(Say::MissingImage.with("path", address)),
            None => problems.push(Say::BadImage.with("path", address)),
        }
    }
    images
}

/// The published version's images that the text still shows, each with its hash if that is known.
fn kept_images(draft: &Draft, outline: &ArticleOutline) -> BTreeMap<String, Option<String>> {
    let Some(published) = &draft.published else { return BTreeMap::new() };
    let paths = linked_images(outline).filter_map(|(_, path)| path).filter(|path| published.images.contains(path));
    paths.map(|path| (path.clone(), published.image_hashes.get(&path).cloned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn examined(slug: &str, image: &str, bytes: &[u8]) -> Manuscript {
        let fields = [("slug".to_owned(), slug.to_owned())].into();
        let outline = ArticleOutline { title: "Bees".into(), fields, images: vec![image.into()], ..Default::default() };
        let files = vec![SubmittedFile { name: "fig.png".into(), content: bytes.into() }];
        let draft = Draft { text: "Text".into(), files, ..Draft::default() };
        let score = ScoreResponse { outline: Some(outline), ..Default::default() };
        examine(&draft, score, &GuildSubmissions::default(), &Wording::default()).unwrap().0
    }

    #[test]
    fn neither_a_slug_nor_an_image_can_leave_its_folder() {
        for slug in ["../x", "a/b", ".git", "-x", "A", "a b"] {
            assert!(examined(slug, "fig.png", b"1").problems[0].contains("`slug`"), "{slug}");
        }
        for image in ["../fig.png", "a/../../fig.png", ".github/fig.png", "fig.svg", "index.md"] {
            let manuscript = examined("bees", image, b"1");
            assert_eq!((manuscript.problems.len(), manuscript.images.len()), (1, 0), "{image}");
        }
        assert_eq!(examined("bees", "./assets/fig.png", b"1").images, ["assets/fig.png"]);
    }

    #[test]
    fn the_hash_is_the_texts_and_changes_with_an_image() {
        assert_eq!(examined("bees", "https://a.example/x.png", b"").hash, hex::encode(Sha256::digest("Text")));
        assert_ne!(examined("bees", "fig.png", b"1").hash, examined("bees", "fig.png", b"2").hash);
    }
}
