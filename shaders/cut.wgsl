// Where a finer terrain has taken this one's place. `terrain::joins::Cut` describes the tree.

override CUT: bool;

@group(2) @binding(0) var cut_tree: texture_2d<u32>;

const GONE = 1u;
const BRANCH = 2u;
const LEAF = 3u;

fn cut_word(index: u32) -> u32 {
    return textureLoad(cut_tree, vec2(index & 1023u, index >> 10u), 0).r;
}

// `steps` are columns and rows from the eye's sample. So are the nodes' centres, which keeps those near the eye exact.
fn is_cut(steps: vec2f) -> bool {
    var half = bitcast<f32>(cut_word(0u)) * 0.5;
    var centre = vec2(half - 1.0) - vec2f(terrain.eye_sample);
    var link = cut_word(1u);
    while (link & 3u) == BRANCH {
        let quarter = step(centre, steps);
        link = cut_word((link >> 2u) + u32(quarter.x + 2.0 * quarter.y));
        centre += (quarter - 0.5) * half;
        half *= 0.5;
    }
    if (link & 3u) == LEAF {
        let bit = vec2u(clamp((steps - centre) / half * 16.0 + 16.0, vec2(0.0), vec2(31.0)));
        return ((cut_word((link >> 2u) + bit.y) >> bit.x) & 1u) == 1u;
    }
    return link == GONE;
}
