//! Pictures as every model takes them: upright, small enough, and in a common format.

use std::io::Cursor;

use guildhall_bounds::apart::{Limits, Reader};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage};

use crate::unless_it_panics;

pub static FITTER: Reader<Vec<u8>, Picture> =
    Reader::within("picture", Limits { memory_mib: 1024, seconds: 30, at_once: 2 }, |bytes| {
        unless_it_panics(|| fit(bytes))
    });

/// The strictest provider shrinks anything longer, so more pixels would only cost time.
const LONGEST_SIDE: u32 = 1568;
/// Ten of these fit in the smallest request that a provider allows.
const MOST_BYTES: usize = 1 << 20;
const JPEG_QUALITIES: [u8; 3] = [85, 60, 30];

#[derive(prost::Message)]
pub struct Picture {
    #[prost(string, tag = 1)]
    pub media_type: String,
    #[prost(bytes, tag = 2)]
    pub content: Vec<u8>,
}

pub fn is_picture(bytes: &[u8]) -> bool {
    // Other formats begin with letters that a text can begin with too.
    matches!(
        image::guess_format(bytes),
        Ok(ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::Gif | ImageFormat::WebP)
    )
}

fn fit(bytes: Vec<u8>) -> Result<Picture, String> {
    let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
    let format =
        format.ok_or("it is not a JPEG, PNG, GIF, WebP or BMP picture; ask for it as a photo, and not as a file")?;
    let damaged = |error| format!("it is damaged or too large ({error})");
    let (mut image, orientation) = decode(&bytes, format).map_err(damaged)?;
    let is_small = image.width().max(image.height()) <= LONGEST_SIDE;
    let is_common = matches!(format, ImageFormat::Jpeg | ImageFormat::Png);
    if is_small && is_common && orientation == Orientation::NoTransforms && bytes.len() <= MOST_BYTES {
        return Ok(Picture { media_type: format.to_mime_type().to_owned(), content: bytes });
    }
    if !is_small {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    image.apply_orientation(orientation);
    let (image, mut content) = (on_white(image), Vec::new());
    for quality in JPEG_QUALITIES {
        content.clear();
        JpegEncoder::new_with_quality(&mut content, quality).encode_image(&image).map_err(damaged)?;
        if content.len() <= MOST_BYTES {
            break;
        }
    }
    Ok(Picture { media_type: ImageFormat::Jpeg.to_mime_type().to_owned(), content })
}

fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<(DynamicImage, Orientation)> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let orientation = decoder.orientation()?;
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// JPEG has no transparency, and black writing on a clear ground would otherwise become black on black.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|channel| ((channel * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}

#[cfg(test)]
mod tests {
    use image::{ImageEncoder, RgbaImage};

    use super::*;

    fn fitted(bytes: Vec<u8>) -> RgbImage {
        image::load_from_memory(&fit(bytes).unwrap().content).unwrap().into_rgb8()
    }

    #[test]
    fn a_photo_that_was_taken_sideways_comes_upright_and_shrunk() {
        let photo = RgbImage::from_fn(2000, 100, |x, _| Rgb([if x < 1000 { 0 } else { 255 }; 3]));
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new(&mut bytes);
        // One tag: the picture is to be turned a quarter to the right.
        encoder.set_exif_metadata(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0".to_vec()).unwrap();
        encoder.encode_image(&photo).unwrap();
        let upright = fitted(bytes);
        assert_eq!(upright.dimensions(), (78, LONGEST_SIDE));
        assert!(upright.get_pixel(40, 10).0[0] < 20 && upright.get_pixel(40, 1500).0[0] > 235);
    }

    #[test]
    fn a_clear_ground_becomes_white_and_a_broken_picture_is_named() {
        let mut bytes = Cursor::new(Vec::new());
        RgbaImage::new(1600, 8).write_to(&mut bytes, ImageFormat::Png).unwrap();
        let bytes = bytes.into_inner();
        assert!(fit(bytes[..40].to_vec()).unwrap_err().contains("damaged"));
        assert!(fitted(bytes).get_pixel(0, 0).0[0] > 250);
    }
}
