"""The errors of an imaged companion's places, in other directions than east and north."""

import numpy as np

from fit import RelativeAstrometry


def covariances(images: RelativeAstrometry) -> np.ndarray:
    """(image, 2, 2) in mas², with east first."""
    shared = images.correlation * images.ra_error * images.dec_error
    return np.array([[images.ra_error**2, shared], [shared, images.dec_error**2]]).transpose(2, 0, 1)


def polar_errors(images: RelativeAstrometry) -> tuple[np.ndarray, np.ndarray]:
    """Of the separations in mas, and of the position angles in degrees."""
    east, north = np.sin(np.radians(images.angle)), np.cos(np.radians(images.angle))
    directions = np.array([[east, north], [north, -east]])
    along, across = np.sqrt(np.einsum("din,nij,djn->dn", directions, covariances(images), directions))
    return along, np.degrees(across / images.separation)
