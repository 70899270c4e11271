//! Icons, drawn as lines on a square of 24 units so that they are sharp at any scale.

use egui::{Color32, Painter, Rect, Shape, Stroke, vec2};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Icon {
    Menu,
    Folder,
    Camera,
    Fly,
    Orbit,
    Walk,
    Ruler,
    Help,
    Layers,
    Pin,
    Look,
    Sun,
    Mesh,
    Book,
    Sliders,
    Shown,
    Hidden,
    Up,
    Down,
    Right,
    Cross,
    Plus,
    Home,
    Pencil,
    Record,
    Play,
    Route,
    Terrain,
    Model,
    Image,
    File,
}

enum Part {
    /// Through these x and y in turn. It is closed if it ends where it began.
    Line(&'static [f32]),
    /// Its centre and its radii.
    Oval(f32, f32, f32, f32),
    /// Its centre and its radius.
    Dot(f32, f32, f32),
}

impl Icon {
    #[rustfmt::skip]
    fn parts(self) -> &'static [Part] {
        use Part::*;
        match self {
            Self::Menu => &[Line(&[3., 6., 21., 6.]), Line(&[3., 12., 21., 12.]), Line(&[3., 18., 21., 18.])],
            Self::Folder => &[Line(&[2., 4., 9., 4., 12., 8., 22., 8., 22., 20., 2., 20., 2., 4.])],
            Self::Camera => &[Line(&[2., 7., 7., 7., 9., 4., 15., 4., 17., 7., 22., 7., 22., 20., 2., 20., 2., 7.]), Oval(12., 13., 3.8, 3.8)],
            Self::Fly => &[Line(&[21., 3., 14., 21., 10.5, 13.5, 3., 10., 21., 3.]), Line(&[21., 3., 10.5, 13.5])],
            Self::Orbit => &[Oval(12., 12., 10., 10.), Dot(12., 12., 3.), Dot(19., 5., 3.)],
            Self::Walk => &[Dot(13.5, 3., 2.6), Line(&[12.5, 7.5, 11., 14., 15., 18., 15.5, 23.]), Line(&[11., 14., 9.5, 19., 6., 23.]),
                Line(&[6., 13., 7.5, 9.5, 12.5, 7.5, 15., 11.5, 19., 13.])],
            Self::Ruler => &[Line(&[1., 17., 17., 1., 23., 7., 7., 23., 1., 17.]), Line(&[5., 13., 8., 16.]), Line(&[9., 9., 12., 12.]), Line(&[13., 5., 16., 8.])],
            Self::Help => &[Oval(12., 12., 11., 11.), Line(&[8.5, 9., 9.7, 6.8, 12., 6., 14.5, 6.9, 15.3, 9.2, 14., 11.2, 12., 12.5, 12., 14.2]), Dot(12., 17.8, 1.4)],
            Self::Layers => &[Line(&[12., 2., 22., 7.5, 12., 13., 2., 7.5, 12., 2.]), Line(&[2., 12.5, 12., 18., 22., 12.5]), Line(&[2., 17.5, 12., 23., 22., 17.5])],
            Self::Pin => &[Line(&[12., 23., 5.5, 14., 4., 9.5, 5., 5.5, 8., 2.5, 12., 1.5, 16., 2.5, 19., 5.5, 20., 9.5, 18.5, 14., 12., 23.]), Dot(12., 9.5, 2.6)],
            Self::Look => &[Oval(12., 8., 6., 6.), Oval(7.5, 16., 6., 6.), Oval(16.5, 16., 6., 6.)],
            Self::Sun => &[Oval(12., 12., 4.5, 4.5), Line(&[12., 0.5, 12., 4.]), Line(&[12., 20., 12., 23.5]), Line(&[0.5, 12., 4., 12.]), Line(&[20., 12., 23.5, 12.]),
                Line(&[4., 4., 6.3, 6.3]), Line(&[17.7, 17.7, 20., 20.]), Line(&[4., 20., 6.3, 17.7]), Line(&[17.7, 6.3, 20., 4.])],
            Self::Mesh => &[Line(&[12., 2., 23., 21., 1., 21., 12., 2.]), Line(&[6.5, 11.5, 17.5, 11.5]), Line(&[6.5, 11.5, 12., 21., 17.5, 11.5])],
            Self::Book => &[Line(&[12., 6.5, 8., 4., 2., 4., 2., 18., 8., 18., 12., 20.5, 16., 18., 22., 18., 22., 4., 16., 4., 12., 6.5]), Line(&[12., 6.5, 12., 20.5])],
            Self::Sliders => &[Line(&[2., 5., 22., 5.]), Line(&[2., 12., 22., 12.]), Line(&[2., 19., 22., 19.]), Dot(8., 5., 2.8), Dot(16., 12., 2.8), Dot(10., 19., 2.8)],
            Self::Shown => &[Line(&[1., 12., 4., 7.8, 8., 5.4, 12., 4.8, 16., 5.4, 20., 7.8, 23., 12., 20., 16.2, 16., 18.6, 12., 19.2, 8., 18.6, 4., 16.2, 1., 12.]), Dot(12., 12., 3.5)],
            Self::Hidden => &[Line(&[1., 9., 4., 13., 8., 15.4, 12., 16., 16., 15.4, 20., 13., 23., 9.]), Line(&[12., 16., 12., 20.]), Line(&[5.5, 14., 3., 18.]), Line(&[18.5, 14., 21., 18.])],
            Self::Up => &[Line(&[5., 15.5, 12., 8.5, 19., 15.5])],
            Self::Down => &[Line(&[5., 8.5, 12., 15.5, 19., 8.5])],
            Self::Right => &[Line(&[8.5, 5., 15.5, 12., 8.5, 19.])],
            Self::Cross => &[Line(&[5.5, 5.5, 18.5, 18.5]), Line(&[18.5, 5.5, 5.5, 18.5])],
            Self::Plus => &[Line(&[12., 4., 12., 20.]), Line(&[4., 12., 20., 12.])],
            Self::Home => &[Line(&[3., 10., 12., 2., 21., 10., 21., 22., 15., 22., 15., 14., 9., 14., 9., 22., 3., 22., 3., 10.])],
            Self::Pencil => &[Line(&[3., 21., 4., 16., 17., 3., 21., 7., 8., 20., 3., 21.])],
            Self::Record => &[Oval(12., 12., 10., 10.), Dot(12., 12., 5.)],
            Self::Play => &[Line(&[6., 3., 21., 12., 6., 21., 6., 3.])],
            Self::Route => &[Line(&[4., 20., 8., 10., 16., 14., 20., 4.]), Dot(4., 20., 3.), Dot(20., 4., 3.)],
            Self::Terrain => &[Line(&[1., 20., 9., 4., 14., 14., 17., 10., 23., 20., 1., 20.])],
            Self::Model => &[Line(&[12., 1.5, 21., 6.5, 21., 17.5, 12., 22.5, 3., 17.5, 3., 6.5, 12., 1.5]), Line(&[3., 6.5, 12., 11.5, 21., 6.5]), Line(&[12., 11.5, 12., 22.5])],
            Self::File => &[Line(&[5., 2., 14., 2., 20., 8., 20., 22., 5., 22., 5., 2.]), Line(&[14., 2., 14., 8., 20., 8.])],
            Self::Image => &[Line(&[2., 3., 22., 3., 22., 21., 2., 21., 2., 3.]), Line(&[4., 21., 15., 11., 22., 17.]), Dot(8., 9., 2.2)],
        }
    }

    pub fn paint(self, painter: &Painter, square: Rect, colour: Color32) {
        let scale = square.width() / 24.0;
        let stroke = Stroke::new(1.3, colour);
        let at = |x: f32, y: f32| square.min + vec2(x, y) * scale;
        painter.extend(self.parts().iter().map(|part| match *part {
            Part::Line(numbers) => {
                let mut points: Vec<_> = numbers.as_chunks().0.iter().map(|&[x, y]| at(x, y)).collect();
                if points.first() == points.last() {
                    points.pop();
                    Shape::closed_line(points, stroke)
                } else {
                    Shape::line(points, stroke)
                }
            }
            Part::Oval(x, y, across, down) => Shape::ellipse_stroke(at(x, y), vec2(across, down) * scale, stroke),
            Part::Dot(x, y, radius) => Shape::circle_filled(at(x, y), radius * scale, colour),
        }));
    }
}
