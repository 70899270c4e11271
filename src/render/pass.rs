//! The passes that a view can be drawn in.

#[derive(Clone, Copy)]
pub(super) struct RenderPass {
    pub name: &'static str,
    pub attachments: Attachments,
}

/// Which of a target's textures a pass draws on. Without the depths among them, it can read those.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attachments {
    Depth,
    Colour,
    ColourAndDepth,
    /// The depths are tested and not changed, so they can still be read.
    ColourOverDepth,
    /// The finished picture itself, which has one sample a pixel.
    Picture,
}

impl RenderPass {
    pub const DEPTH_PREPASS: Self = Self { name: "terrain depth prepass", attachments: Attachments::Depth };
    /// The ground, from those depths. The final pass has the sky too.
    pub const DEFERRED_SHADING: Self = Self { name: "deferred shading", attachments: Attachments::ColourOverDepth };
    pub const FINAL_SHADING: Self = Self { attachments: Attachments::Picture, ..Self::DEFERRED_SHADING };
    /// Solid models, any terrain that was not deferred, the sky, then glass and debug drawing.
    pub const FORWARD: Self = Self { name: "forward", attachments: Attachments::ColourAndDepth };
    pub const SHADOW_MAP: Self = Self { name: "shadow map", attachments: Attachments::Depth };
    pub const GATHER_OCCLUSION: Self = Self { name: "gather ambient occlusion", attachments: Attachments::Picture };
    pub const APPLY_OCCLUSION: Self = Self { name: "apply ambient occlusion", attachments: Attachments::Colour };
    /// For occlusion culling, each pixel's farthest sample.
    pub const FARTHEST_DEPTH: Self = Self { name: "farthest depth", attachments: Attachments::Picture };
}

impl Attachments {
    pub fn has_colour(self) -> bool {
        self != Self::Depth
    }

    pub fn has_depth(self) -> bool {
        matches!(self, Self::Depth | Self::ColourAndDepth | Self::ColourOverDepth)
    }
}
