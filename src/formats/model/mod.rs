//! OBJ and glTF models.
