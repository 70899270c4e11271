<PAMDataset>
  <PAMRasterBand band="1">
    <NoDataValue le_hex_equiv="33333333F387C3C0">-9.99990000000000E+03</NoDataValue>
  </PAMRasterBand>
</PAMDataset>
