//! Files as people send them.

use std::io::Cursor;

/// A photo of one shade.
pub fn photo(width: u32, height: u32, shade: u8) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let picture = image::RgbImage::from_pixel(width, height, image::Rgb([shade; 3]));
    picture.write_to(&mut bytes, image::ImageFormat::Jpeg).unwrap();
    bytes.into_inner()
}

/// A PDF with these pages of ASCII text.
pub fn pdf(pages: &[String]) -> Vec<u8> {
    let kids: Vec<String> = (0..pages.len()).map(|position| format!("{} 0 R", 4 + 2 * position)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{}]/Count {}>>", kids.join(" "), pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".to_owned(),
    ];
    for page in pages {
        let lines: Vec<String> = page.lines().map(|line| format!("({line}) Tj 0 -14 Td")).collect();
        let (stream, number) = (format!("BT /F1 11 Tf 72 720 Td {} ET", lines.join(" ")), objects.len() + 2);
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {number} 0 R/Resources<</Font<</F1 3 0 R>>>>>>"
        ));
        objects.push(format!("<</Length {}>>\nstream\n{stream}\nendstream", stream.len()));
    }
    let (mut body, mut table, size) = ("%PDF-1.4\n".to_owned(), String::new(), objects.len() + 1);
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", body.len());
        body += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!("trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", body.len());
    format!("{body}xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}").into_bytes()
}

/// A file of `tests/data/media`.
pub fn file(name: &str) -> Vec<u8> {
    std::fs::read(crate::project("tests/data/media").join(name)).unwrap()
}
