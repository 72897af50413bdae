"""Human action recognition from motion, on a plain CPU."""
