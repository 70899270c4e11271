// The ground and the sky, from the depths that the mesh left.
//
// A triangle a few pixels wide has whole blocks of pixels shaded for it. Here a pixel is shaded once
// for each ridge that it shows, however fine the mesh.

// Otherwise the depth test leaves the sky's samples out.
override WITH_SKY: bool;
// Whether other terrains have left depths too. The stencil test keeps to this one's samples.
override AMONG_OTHERS: bool;

// Samples are taken for one surface while their depths are within this ratio.
const SAME_SURFACE = 0.97;

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    var left = depths_at(vec2u(corner.clip.xy));
    if AMONG_OTHERS && SAMPLES > 1 {
        left *= vec4f(stencils_at(vec2u(corner.clip.xy)) == vec4(terrain.stencil));
    }
    var colour = vec4(0.0);
    let open = dot(vec4f(left == vec4(0.0)), vec4(0.25));
    if WITH_SKY && open > 0.0 {
        colour = with_open_sea(corner.ray, backdrop(corner)) * open;
    }
    if open < 1.0 {
        loop {
            let taken = step(vec4(max(max(left.x, left.y), max(left.z, left.w)) * SAME_SURFACE), left);
            let count = dot(taken, vec4(1.0));
            // A pixel that has finished may still be run beside others, and its NaNs could get into their filtering.
            let depth = select(1.0, dot(taken, left) / count, any(left > vec4(0.0)));
            colour += vec4(ground(site_at(corner.ray * (globals.near / depth)), vec3(0.0)), 1.0) * (count * 0.25);
            left -= left * taken;
            // With `break if`, or with the test first, llvmpipe runs the body once more.
            if SAMPLES == 1 || all(left == vec4(0.0)) {
                break;
            }
        }
    }
    return select(colour / max(1.0 - open, 0.25), colour, WITH_SKY);
}
